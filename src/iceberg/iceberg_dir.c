/*
 * iceberg_dir.c
 *	  Finding the current file in an Iceberg-style metadata directory.
 *
 * In Iceberg's Hadoop layout, which Paimon exports too, creating the next file
 * is the commit, and the hint may lag.  In DataShard's, changing the hint is the
 * commit, and a later file may be a leftover.
 */
#include "iceberg/iceberg_dir.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/json.h"
#include "format/codec.h"
#include "io/uri.h"

#define MAX_HINT_BYTES 255
#define MAX_VERSION_DIGITS 18

/* A writer may remove a file between our finding and reading it. */
#define MAX_ATTEMPTS 3

/* While others keep committing, they write the hint too. */
#define MAX_HINT_WRITES 10

static const char *const suffixes[] = {".gz.metadata.json", ".metadata.json", ".metadata.json.gz"};

bool
metadata_name_parse(const char *name, MetadataName *parsed)
{
	const char *digits = name + (name[0] == 'v');
	size_t length = strspn(digits, "0123456789");
	bool has_suffix = false;

	for (int i = 0; i < COUNT_OF(suffixes); i++)
		has_suffix |= string_ends_with(name, suffixes[i]);
	if (!has_suffix || length > MAX_VERSION_DIGITS ||
		(digits[length] != '.' && digits[length] != '-'))
		return false;
	parsed->has_unique_part = digits[length] == '-';
	return text_parse_integer(string_of_bytes(bytes_of(digits, length)), &parsed->version);
}

/* NULL if there is no hint, and "" if it could not be part of a file's name. */
static const char *
read_hint(FileIO *io, const char *uri)
{
	Bytes text;

	if (!file_try_load(io, uri, &text))
		return NULL;
	text = utf8_skip_byte_order_mark(text);
	if (text.length > MAX_HINT_BYTES || utf8_valid_length(text) < text.length)
		return "";

	const char *hint = string_trim(string_of_bytes(text));

	for (const char *c = hint; *c; c++)
	{
		if (!ascii_is_letter(*c) && !ascii_is_digit(*c) && !strchr(".-_", *c))
			return "";
	}
	return hint;
}

static bool
exists(FileIO *io, const char *directory, const char *name)
{
	FileStatus status;

	return file_stat(io, uri_join(directory, name), &status) && !status.is_directory;
}

/* These return the name of a file that exists, or NULL. */
static const char *
find_with_suffix(FileIO *io, const char *directory, const char *stem)
{
	for (int i = 0; i < COUNT_OF(suffixes); i++)
	{
		const char *name = string_format("%s%s", stem, suffixes[i]);

		if (exists(io, directory, name))
			return name;
	}
	return NULL;
}

static const char *
find_version(FileIO *io, const char *directory, int64_t version)
{
	return find_with_suffix(io, directory, string_format("v%" PRId64, version));
}

static const char *
find_hinted(FileIO *io, const char *directory, const char *hint)
{
	MetadataName parsed;
	int64_t version;

	if (hint[0] == '\0')
		return NULL;
	if (text_parse_integer(hint, &version))
		return find_version(io, directory, version);
	if (metadata_name_parse(hint, &parsed))
		return exists(io, directory, hint) ? hint : NULL;
	return find_with_suffix(io, directory, hint);
}

static const char *
find_last_successor(FileIO *io, const char *directory, const char *name)
{
	MetadataName parsed;

	if (!metadata_name_parse(name, &parsed) || parsed.has_unique_part)
		return name;
	for (const char *next; (next = find_version(io, directory, ++parsed.version)) != NULL;)
		name = next;
	return name;
}

/* The highest version, and of several the last written. */
static const char *
find_by_listing(FileIO *io, const char *directory, bool hint_is_commit)
{
	FileList files = file_list(io, directory);
	const FileStatus *best = NULL;
	MetadataName newest = {0};

	for (int i = 0; i < files.count; i++)
	{
		const FileStatus *file = &files.items[i];
		MetadataName parsed;

		if (file->is_directory || !metadata_name_parse(file->name, &parsed))
			continue;
		if (!best || parsed.version > newest.version ||
			(parsed.version == newest.version && file->modified_millis > best->modified_millis))
		{
			best = file;
			newest = parsed;
		}
	}
	if (best && (hint_is_commit || newest.has_unique_part))
		warn_with("It is the newest there, but may not have been committed. Name a metadata file "
				  "to be sure.",
				  "no version hint says which metadata file is current; reading \"%s\"",
				  uri_redact(best->uri));
	return best ? best->name : NULL;
}

static const char *
find_current(FileIO *io, const char *directory)
{
	const char *hint = read_hint(io, uri_join(directory, HADOOP_HINT));
	bool is_datashard = false;

	if (!hint)
	{
		hint = read_hint(io, uri_normalize(uri_join(directory, "../" DATASHARD_HINT)));
		is_datashard = hint != NULL;
	}

	const char *name = hint ? find_hinted(io, directory, hint) : NULL;

	if (!name)
		return find_by_listing(io, directory, is_datashard);
	return is_datashard ? name : find_last_successor(io, directory, name);
}

static Bytes
decompress(Bytes stored)
{
	ByteBuffer text = {0};

	if (!codec_decompress_bounded(CODEC_GZIP, stored, MAX_METADATA_BYTES, &text))
		check_metadata_size(INT64_MAX, "a JSON document");
	return buffer_bytes(&text);
}

static const char *
directory_above(const char *file)
{
	Uri uri = uri_parse(file);
	char *path = string_copy(uri.path);

	for (int i = 0; i < 2; i++)
	{
		char *slash = strrchr(path, '/');

		slash[slash == path] = '\0';
	}
	return uri_format((Uri){.scheme = uri.scheme, .authority = uri.authority, .path = path});
}

static bool
try_load(FileIO *io, const char *uri, IcebergFile *file)
{
	if (!file_try_load(io, uri, &file->text))
		return false;
	file->uri = uri_redact(uri);
	file->name = strrchr(uri_parse(uri).path, '/') + 1;
	file->table_directory = directory_above(uri);

	ErrorScope scope;

	error_scope_enter(&scope, "metadata file", file->uri);
	if (bytes_start_with(file->text, bytes_of_string("\x1f\x8b")))
		file->text = decompress(file->text);
	file->text = utf8_skip_byte_order_mark(file->text);
	json_check_size(file->text);
	error_scope_leave(&scope);
	return true;
}

static bool
try_directory(FileIO *io, const char *directory, IcebergFile *file)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++)
	{
		const char *name = find_current(io, directory);

		if (!name)
			return false;
		if (try_load(io, uri_join(directory, name), file))
			return true;
	}
	fail(FAIL_MISSING_FILE, "the current metadata file in \"%s\" keeps disappearing",
		 uri_redact(directory));
}

bool
location_is_metadata_file(const char *location)
{
	const char *path = uri_parse(location).path;

	return string_ends_with(path, ".json") || string_ends_with(path, ".json.gz");
}

bool
iceberg_try_load(FileIO *io, const char *location, IcebergFile *file)
{
	if (location_is_metadata_file(location))
		return try_load(io, location, file);

	/* A table may itself be named "metadata". */
	return (string_ends_with(uri_parse(location).path, "/" METADATA_DIRECTORY) &&
			try_directory(io, location, file)) ||
		   try_directory(io, uri_join(location, METADATA_DIRECTORY), file);
}

IcebergFile
iceberg_load(FileIO *io, const char *location)
{
	IcebergFile file;

	if (iceberg_try_load(io, location, &file))
		return file;
	if (location_is_metadata_file(location))
		fail(FAIL_MISSING_FILE, "file \"%s\" does not exist", uri_redact(location));
	fail_with(
		FAIL_NOT_FOUND, NULL,
		"Name a table's directory, which has a subdirectory \"metadata\", or a metadata file.",
		"there is no Iceberg-style metadata at \"%s\"", uri_redact(location));
}

/* Ours may land after a later writer's, and some readers look no further than the hint. */
void
iceberg_write_hint(FileIO *io, const char *directory, int64_t version)
{
	for (int attempt = 0; attempt < MAX_HINT_WRITES; attempt++)
	{
		int64_t written = version;

		file_store(io, uri_join(directory, HADOOP_HINT),
				   bytes_of_string(string_format("%" PRId64, written)), WRITE_REPLACE);
		while (find_version(io, directory, version + 1))
			version++;
		if (version == written)
			return;
	}
}
