/*
 * index_manifest.c
 *	  Reading and writing index manifests.
 */
#include "spec/index_manifest.h"

#include "base/buffer.h"
#include "base/hash_map.h"
#include "format/format.h"
#include "spec/manifest_records.h"
#include "spec/manifest_types.h"
#include "spec/unknown_fields.h"

struct IndexManifest
{
	IndexFileList files;
	HashMap *deletions; /* of DeletionRef, by deletion_key() */
	bool has_unknown_fields;
};

typedef struct IndexBuilder
{
	InputFile *file;
	IndexManifest *index;
	const DataType *known_type;
	const DataType *whole_type; /* NULL unless unknown fields are to be kept */
} IndexBuilder;

typedef struct IndexRecords
{
	IndexFileList files;
	const DataType *known_type;
	const DataType *written_type; /* with every unknown field that a record uses */
} IndexRecords;

static ByteBuffer
deletion_key(Bytes partition, int32_t bucket, const char *file_name)
{
	Bytes name = bytes_of_string(file_name);
	ByteBuffer key = buffer_create(sizeof(bucket) + name.length + partition.length);

	buffer_append(&key, bytes_of(&bucket, sizeof(bucket)));
	buffer_append(&key, name);
	buffer_append(&key, partition);
	return key;
}

static void
take_deletion_ranges(IndexManifest *index, IndexFile *file, Slab *slab, Value ranges)
{
	file->nranges = ranges.count;
	file->ranges = slab_alloc(slab, ranges.count * sizeof(DeletionRange));
	for (int i = 0; i < ranges.count; i++)
	{
		const Value *fields = take_required(ranges.items[i]).items;
		DeletionRange range = {
			.data_file = take_string(slab, take_required(fields[RANGE_DATA_FILE])),
			.range = {take_count(fields[RANGE_OFFSET]), take_count(fields[RANGE_LENGTH])},
			.cardinality = take_optional(fields[RANGE_CARDINALITY]),
		};
		DeletionRef ref = {file->name, file->external_path, file->size, range.range,
						   .cardinality = range.cardinality};
		ByteBuffer key = deletion_key(file->partition, file->bucket, range.data_file);
		void **slot = hash_map_slot(index->deletions, buffer_bytes(&key));

		require_intact(!*slot, "data file \"%s\" has two deletion vectors", range.data_file);
		*slot = slab_copy(slab, &ref, sizeof(ref));
		file->ranges[i] = range;
		mem_free(key.data);
	}
}

static void
add_index_file(void *state, Slab *slab, const Value *record)
{
	const IndexBuilder *builder = state;
	const DataType *whole_type = builder->whole_type;
	IndexManifest *index = builder->index;

	if (take_is_deletion(record[INDEX_KIND]))
		return;

	IndexFile file = {
		.partition = take_bytes(slab, take_required(record[INDEX_PARTITION])),
		.bucket = (int32_t) take_integer(record[INDEX_BUCKET]),
		.type = take_string(slab, take_required(record[INDEX_TYPE])),
		.name = take_string(slab, take_required(record[INDEX_FILE_NAME])),
		.size = take_count(record[INDEX_FILE_SIZE]),
		.row_count = take_optional(record[INDEX_ROW_COUNT]),
		.external_path = take_string(slab, record[INDEX_EXTERNAL_PATH]),
	};

	if (string_equal(file.type, DELETION_VECTOR_INDEX) && !record[INDEX_DELETION_RANGES].is_null)
		take_deletion_ranges(index, &file, slab, record[INDEX_DELETION_RANGES]);
	if (whole_type)
	{
		Value whole = value_of_items((Value *) record, whole_type->nfields);

		if (record_uses_unknown_fields(whole, whole_type, builder->known_type))
		{
			file.whole_type = whole_type;
			file.whole_record = value_copy(whole_type, whole).items;
		}
	}
	*array_push(index->files.items, index->files.count) = slab_copy(slab, &file, sizeof(file));
}

static const DataType *
make_index_type(void *state)
{
	IndexBuilder *builder = state;

	builder->known_type = index_entry_type();
	builder->index->has_unknown_fields =
		file_has_unknown_fields(builder->file, builder->known_type);
	return builder->whole_type ? builder->whole_type : builder->known_type;
}

static IndexManifest *
read_index(InputFile *file, const DataType *whole_type)
{
	IndexBuilder builder = {
		.file = file, .index = mem_new(IndexManifest), .whole_type = whole_type};

	builder.index->deletions = hash_map_create();
	manifest_records_read(file, make_index_type, INDEX_MANIFEST_VERSION, add_index_file, &builder);
	return builder.index;
}

IndexManifest *
index_manifest_read(InputFile *file)
{
	return read_index(file, NULL);
}

IndexManifest *
index_manifest_read_whole(InputFile *file)
{
	return read_index(
		file, row_type_widen(index_entry_type(), format_for_contents(file)->describe(file)));
}

bool
index_manifest_has_unknown_fields(const IndexManifest *index)
{
	return index->has_unknown_fields;
}

IndexFileList
index_manifest_files(const IndexManifest *index)
{
	return index ? index->files : (IndexFileList){0};
}

const DeletionRef *
index_manifest_find(const IndexManifest *index, const DataFile *file)
{
	ByteBuffer key = deletion_key(file->partition, file->bucket, file->name);
	const DeletionRef *ref = hash_map_get(index->deletions, buffer_bytes(&key));

	mem_free(key.data);
	return ref;
}

static Value
ranges_value(const IndexFile *file)
{
	if (!string_equal(file->type, DELETION_VECTOR_INDEX))
		return NULL_VALUE;

	Value *ranges = mem_new_array(Value, file->nranges);

	for (int i = 0; i < file->nranges; i++)
	{
		const Value fields[] = {
			[RANGE_DATA_FILE] = value_of_string(file->ranges[i].data_file),
			[RANGE_OFFSET] = value_of_integer(file->ranges[i].range.offset),
			[RANGE_LENGTH] = value_of_integer(file->ranges[i].range.length),
			[RANGE_CARDINALITY] = value_of_optional(file->ranges[i].cardinality),
		};

		ranges[i] = RECORD_OF(fields);
	}
	return value_of_items(ranges, file->nranges);
}

static Value
index_record(const void *arg, int index)
{
	const IndexRecords *records = arg;
	const IndexFile *file = records->files.items[index];

	if (file->whole_type)
		return record_widen(value_of_items(file->whole_record, file->whole_type->nfields),
							file->whole_type, records->written_type);

	const Value fields[] = {
		[RECORD_VERSION] = value_of_integer(INDEX_MANIFEST_VERSION),
		[INDEX_KIND] = value_of_integer(0),
		[INDEX_PARTITION] = value_of_bytes(file->partition),
		[INDEX_BUCKET] = value_of_integer(file->bucket),
		[INDEX_TYPE] = value_of_string(file->type),
		[INDEX_FILE_NAME] = value_of_string(file->name),
		[INDEX_FILE_SIZE] = value_of_integer(file->size),
		[INDEX_ROW_COUNT] =
			value_of_integer(file->row_count == NOT_RECORDED ? file->nranges : file->row_count),
		[INDEX_DELETION_RANGES] = ranges_value(file),
		[INDEX_EXTERNAL_PATH] = value_of_string(file->external_path),
	};

	return record_widen(RECORD_OF(fields), records->known_type, records->written_type);
}

ManifestRef
index_manifest_write(FileIO *io, const char *uri, IndexFileList files)
{
	IndexRecords records = {.files = files, .known_type = index_entry_type()};

	records.written_type = records.known_type;
	for (int i = 0; i < files.count; i++)
	{
		if (files.items[i]->whole_type)
			records.written_type = row_type_widen(records.written_type, files.items[i]->whole_type);
	}
	return manifest_records_write(io, uri, records.written_type, index_record, &records,
								  files.count);
}
