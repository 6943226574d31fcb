/*
 * file_locations.c
 *	  Where a table's data files and index files are.
 */
#include "base/error.h"
#include "io/cache/file_cache.h"
#include "spec/partition.h"
#include "table/live_files.h"

StringList
data_file_locations(const TableVersion *version, const DataFile *file, const char *name)
{
	StringList locations = {0};

	if (file->external_path)
	{
		const char *slash = strrchr(file->external_path, '/');

		require_intact(slash, "external path \"%s\" is not absolute", file->external_path);
		string_list_add(&locations,
						string_equal(name, file->name)
							? file->external_path
							: string_format("%.*s/%s", (int) (slash - file->external_path),
											file->external_path, name));
		return locations;
	}

	const char *base = version->table->dir.root;
	const char *directory =
		properties_get(&version->schema->options, "data-file.path-directory", NULL);
	const char *bucket =
		file->bucket == BUCKET_POSTPONED ? "postpone" : string_format("%d", file->bucket);
	StringList partitions =
		partition_paths(version->schema, file->partition, version->context.writer_zone);

	require_file_name(name);
	require_intact(partitions.count > 0, "a partition has no usable directory name");
	if (directory)
		base = string_format("%s/%s", base, string_list_join(string_split(directory, '/'), "/"));
	for (int i = 0; i < partitions.count; i++)
		string_list_add(&locations, string_format("%s/%s%sbucket-%s/%s", base, partitions.items[i],
												  partitions.items[i][0] ? "/" : "", bucket, name));
	return locations;
}

const char *
index_file_uri(const TableVersion *version, const IndexFile *file)
{
	DataFile in_bucket = {.partition = file->partition, .bucket = file->bucket};

	require_file_name(file->name);
	if (file->external_path)
		return file->external_path;
	if (properties_get_boolean(&version->schema->options, "index-file-in-data-file-dir", false))
		return data_file_locations(version, &in_bucket, file->name).items[0];
	return string_format("%s/index/%s", version->table->dir.root, file->name);
}

InputFile *
table_file_open(const TableVersion *version, const DataFile *file, const char *uri, int64_t size)
{
	const TableDir *dir = &version->table->dir;

	/* A catalog lends credentials table by table, so tables do not share what is cached. */
	return file_open_cached(dir->io, uri, size,
							string_format("%" PRId64 " %s", file->creation_millis, dir->root));
}

InputFile *
deletion_file_open(const TableVersion *version, const DataFile *file, const DeletionRef *deletions)
{
	IndexFile index = {.partition = file->partition,
					   .bucket = file->bucket,
					   .name = deletions->index_name,
					   .external_path = deletions->external_path};

	return table_file_open(version, file, index_file_uri(version, &index), deletions->index_size);
}
