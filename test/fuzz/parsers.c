/*
 * parsers.c
 *	  Fuzz targets for everything but data files.
 */
#include "base/cursor.h"
#include "format/blob.h"
#include "format/codec.h"
#include "fuzz.h"
#include "io/uri.h"
#include "io/xml.h"
#include "spec/binary_row.h"
#include "spec/bucket.h"
#include "spec/deletion_vector.h"
#include "spec/file_bounds.h"
#include "spec/file_index.h"
#include "spec/index_manifest.h"
#include "spec/partition.h"
#include "spec/roaring.h"
#include "spec/roaring64.h"
#include "spec/schema.h"
#include "spec/type_parser.h"
#include "vector/cast.h"
#include "vector/value_parse.h"

static const char *const scalar_names[] = {
	"BOOLEAN",		  "TINYINT",	  "SMALLINT",	  "INT",
	"BIGINT",		  "FLOAT",		  "DOUBLE",		  "STRING",
	"BYTES",		  "DATE",		  "TIME(3)",	  "DECIMAL(9, 2)",
	"DECIMAL(38, 9)", "TIMESTAMP(3)", "TIMESTAMP(6)", "TIMESTAMP(9) WITH LOCAL TIME ZONE",
};

static const DataType *
choose_scalar(void)
{
	return type_parse_scalar(scalar_names[choose(COUNT_OF(scalar_names))]);
}

static const DataType *
row_of(const DataType *type)
{
	Field field = {.name = "v", .type = type};

	return type_row(mem_copy(&field, sizeof(field)), 1);
}

/* The type is taken from the input, so that mutations of the rest keep it. */
static const DataType *
take_type(ByteCursor *cursor, int depth)
{
	int code = cursor_byte(cursor) % (COUNT_OF(scalar_names) + (depth < 4 ? 4 : 0));

	switch (code - COUNT_OF(scalar_names))
	{
		case 0:
			return type_array(take_type(cursor, depth + 1));
		case 1:
			return type_map(type_scalar(TYPE_VARCHAR), take_type(cursor, depth + 1));
		case 2:
			return row_of(take_type(cursor, depth + 1));
		case 3:
			return type_variant();
		default:
			return type_parse_scalar(scalar_names[code]);
	}
}

void
fuzz_binary_row(Bytes input)
{
	ByteCursor cursor = cursor_over(input);
	const DataType *row_type = row_of(take_type(&cursor, 0));
	Bytes row = cursor_take_rest(&cursor);
	Value decoded = binary_row_decode(row, row_type);

	touch_value(row_type, decoded);
	touch_bytes(binary_row_encode(row_type, decoded.items));

	const DataType *other = choose_scalar();

	touch_value(other, binary_row_get(row, choose(70), other));
}

/* The input starts with the width, and the length of the first of two bitmaps. */
void
fuzz_bitmap(Bytes input)
{
	ByteCursor cursor = cursor_over(input);
	Bytes (*unite)(Bytes, Bytes) = cursor_byte(&cursor) == 64 ? roaring64_union : roaring32_union;
	Bytes first = bytes_copy(cursor_take(&cursor, cursor_le16(&cursor)));
	Bytes both = unite(first, cursor_take_rest(&cursor));

	touch_bytes(unite(both, first));
}

void
fuzz_blob_descriptor(Bytes input)
{
	touch_bytes(bytes_of_string(blob_descriptor_parse(input).uri));
}

/* A row of one field, whose type has changed since. */
void
fuzz_cast(Bytes input)
{
	ByteCursor cursor = cursor_over(input);
	const DataType *from = take_type(&cursor, 0);
	const DataType *to = choose_scalar();
	Value value = binary_row_get(cursor_take_rest(&cursor), 0, from);
	const Cast *cast = cast_find(from, to, (TimeZone){.fixed_offset = 3600 * choose(2)});

	if (cast && !value.is_null)
		touch_value(to, cast_value(cast, value));
}

/* The input starts with the codec and the declared size, which is 0 if it is not known. */
void
fuzz_codec(Bytes input)
{
	ByteCursor cursor = cursor_over(input);
	Codec codec = cursor_byte(&cursor) % (CODEC_XZ + 1);
	size_t size = cursor_le32(&cursor);
	ByteBuffer output = {0};

	if (size == 0)
		codec_decompress_bounded(codec, cursor_take_rest(&cursor), 1 << 20, &output);
	else
		codec_decompress_exact(codec, cursor_take_rest(&cursor), size, &output);
	promise(size == 0 || output.length == size);
	touch_bytes(buffer_bytes(&output));
}

/* The input is the body.  It gets a true size and checksum, or no mutation would get further. */
void
fuzz_deletion_vector(Bytes input)
{
	ByteBuffer framed = {0};

	store_be32(buffer_extend(&framed, 4), input.length);
	buffer_append(&framed, input);
	store_be32(buffer_extend(&framed, 4), crc32_update(0, input));

	ByteRange recorded = {0, (int64_t) (choose(2) ? input.length : framed.length)};
	const DeletionVector *deletions =
		deletion_vector_read(file_of_bytes("input", buffer_bytes(&framed)), recorded);

	for (int64_t chunk = 0; chunk < 4; chunk++)
	{
		Selection all = {NULL, 64};

		promise(deletion_vector_apply(deletions, chunk * 65500, all).count <= all.count);
	}
}

void
fuzz_file_index(Bytes input)
{
	const DataType *type = choose_scalar();
	const DataType *row_type = row_of(type);
	Value literal = type->storage == STORAGE_BYTES ? value_of_string("a")
					: type_is_floating(type)	   ? value_of_real(1.5)
												   : value_of_integer(1);

	file_index_may_match(file_of_bytes("input", input), row_type,
						 choose_condition(row_type, 0, literal));
}

static void
read_manifest_list(void *file)
{
	const ManifestList *list = manifest_list_read(file);

	for (int i = 0; i < list->count; i++)
	{
		touch_bytes(bytes_of_string(list->items[i].file.name));
		stored_stats_get(&list->items[i].partition_stats, choose(2), choose_scalar(), 1);
	}
}

static void
read_manifest(void *input)
{
	const Manifest *manifest = manifest_read(input);

	for (int i = 0; i < manifest->npartitions; i++)
	{
		for (int k = 0; k < manifest->partitions[i].nfiles; k++)
		{
			const DataFile *file = manifest->partitions[i].files[k];

			touch_bytes(bytes_of_string(file->name));
			touch_bytes(file->partition);
			touch_bytes(file->min_key);
			touch_bytes(file->max_key);
			touch_bytes(file->embedded_index);
			stored_stats_get(&file->value_stats, choose(4), choose_scalar(), file->row_count);
		}
	}
}

static void
read_index_manifest(void *file)
{
	index_manifest_find(index_manifest_read(file), &(DataFile){.name = "data"});
}

void
fuzz_manifest(Bytes input)
{
	InputFile *file = file_of_bytes("input", input);
	Failure failure;

	failure_catch(read_manifest_list, file, &failure);
	failure_catch(read_manifest, file, &failure);
	failure_catch(read_index_manifest, file, &failure);
}

/* A row of one field, as the name of a directory and as the key of a bucket. */
void
fuzz_partition(Bytes input)
{
	static const char *const functions[] = {"default", "mod", "hive"};
	ByteCursor cursor = cursor_over(input);
	const DataType *row_type = row_of(take_type(&cursor, 0));
	Bytes row = cursor_take_rest(&cursor);
	TableSchema schema = {.partition_type = row_type, .key_type = row_type};

	properties_set(&schema.options, "bucket", "7");
	properties_set(&schema.options, "bucket-function.type", functions[choose(3)]);
	properties_set(&schema.options, "partition.legacy-name", choose(2) ? "true" : "false");

	const BucketFunction *function = bucket_function_of(&schema);
	int bucket = function ? bucket_of_key(function, binary_row_decode(row, row_type).items, 7) : 0;
	StringList paths = partition_paths(&schema, row, (TimeZone){0});

	promise(bucket >= 0 && bucket < 7);
	promise(paths.count > 0 && !strchr(paths.items[0], '/'));
	for (int i = 0; i < paths.count; i++)
		promise(!strstr(string_format("/%s/", paths.items[i]), "/../"));
}

void
fuzz_schema(Bytes input)
{
	touch_bytes(bytes_of_string(type_name(schema_from_file(json_parse(input))->row_type)));
}

void
fuzz_snapshot(Bytes input)
{
	touch_bytes(bytes_of_string(json_format(snapshot_from_json(json_parse(input))->json)));
}

/* Type names, option values, zone names and the text that casts read. */
void
fuzz_text(Bytes input)
{
	TimeZone zone = {0};
	Value value;
	int64_t number;

	promise(utf8_valid_length(input) <= input.length);
	for (int i = 0; i < COUNT_OF(scalar_names); i++)
	{
		const DataType *type = type_parse_scalar(scalar_names[i]);

		if (type->storage != STORAGE_BYTES)
			value_parse(type, input, zone, &value);
	}

	const char *text = string_of_bytes(input);

	text_parse_integer(text, &number);
	text_parse_size(text, &number);
	text_parse_duration(text, &number);
	timezone_find(text, &zone);

	const DataType *type = type_parse_scalar(text);

	promise(type_equal(type, type_parse_scalar(type_name(type))));
}

void
fuzz_uri(Bytes input)
{
	const char *text = string_of_bytes(input);

	promise(string_equal(percent_decode(percent_encode(text), true), text));
	uri_redact(text);
	uri_is_absolute(text);
	url_is_loopback(text);

	Uri uri = uri_parse(text);
	const char *normal = uri_format(uri);

	promise(uri.path[0] == '/' && !strstr(uri.path, "/../") && !string_ends_with(uri.path, "/.."));
	promise(string_equal(uri_normalize(normal), normal));
	promise(uri_contains(uri, uri));
	percent_decode(text, false);
}

/* The input starts with the length of the metadata, which the value follows. */
void
fuzz_variant(Bytes input)
{
	ByteCursor cursor = cursor_over(input);
	Bytes metadata = bytes_copy(cursor_take(&cursor, cursor_byte(&cursor)));

	touch_variant(cursor_take_rest(&cursor), metadata);
}

/* The next element in preorder, which takes no stack however deep the tree is. */
static const XmlElement *
element_after(const XmlElement *element)
{
	if (element->first_child)
		return element->first_child;
	while (element && !element->next)
		element = element->parent;
	return element ? element->next : NULL;
}

void
fuzz_xml(Bytes input)
{
	for (const XmlElement *element = xml_parse(input); element; element = element_after(element))
	{
		promise(!element->parent || xml_child(element->parent, element->name));
		touch_bytes(bytes_of_string(xml_escape(element->text)));
		iso_time_millis(element->text);
	}
}
