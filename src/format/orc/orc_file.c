/*
 * orc_file.c
 *	  The metadata of an ORC file and of its stripes.
 *
 * A file is its stripes, their statistics, a footer, a postscript that is
 * never compressed, and one byte with the postscript's length.  Every range
 * that leaves this file lies within the part of the file that it belongs to.
 */
#include "format/orc/orc_file.h"

#include "base/bounds.h"
#include "base/text.h"

#define MAGIC "ORC"
#define MAGIC_LENGTH 3

/* Fetching this much costs little more than the request that it saves. */
#define SMALL_FILE_BYTES MIB
#define TAIL_BYTES (64 * KIB)

#define DEFAULT_CHUNK_LIMIT (256 * KIB)
#define MAX_CHUNK_LIMIT (16 * MIB)

/* Hive 0.11 declared neither precision nor scale. */
#define UNDECLARED_SCALE 6

/* Field numbers, by message. */
enum
{
	POSTSCRIPT_FOOTER_LENGTH = 1,
	POSTSCRIPT_COMPRESSION = 2,
	POSTSCRIPT_CHUNK_LIMIT = 3,
	POSTSCRIPT_VERSION = 4,
	POSTSCRIPT_STATS_LENGTH = 5,
	POSTSCRIPT_WRITER_VERSION = 6,

	FOOTER_STRIPES = 3,
	FOOTER_TYPES = 4,
	FOOTER_ROWS = 6,
	FOOTER_STATS = 7,
	FOOTER_GROUP_ROWS = 8,
	FOOTER_WRITER = 9,
	FOOTER_ENCRYPTION = 10,

	NODE_KIND = 1,
	NODE_CHILDREN = 2,
	NODE_NAMES = 3,
	NODE_MAX_LENGTH = 4,
	NODE_PRECISION = 5,
	NODE_SCALE = 6,
	NODE_ATTRIBUTES = 7,
	ATTRIBUTE_KEY = 1,
	ATTRIBUTE_VALUE = 2,

	STRIPE_OFFSET = 1,
	STRIPE_INDEX_LENGTH = 2,
	STRIPE_DATA_LENGTH = 3,
	STRIPE_FOOTER_LENGTH = 4,
	STRIPE_ROWS = 5,

	STRIPE_FOOTER_STREAMS = 1,
	STRIPE_FOOTER_ENCODINGS = 2,
	STRIPE_FOOTER_ZONE = 3,

	EXTENT_KIND = 1,
	EXTENT_COLUMN = 2,
	EXTENT_LENGTH = 3,

	ENCODING_KIND = 1,
	ENCODING_DICTIONARY_SIZE = 2,

	METADATA_STRIPES = 1,
	INDEX_ENTRIES = 1,
};

static const struct
{
	const char *name;
	TypeKind described_as;
} kinds[ORC_KIND_COUNT] = {
	[ORC_BOOLEAN] = {"boolean", TYPE_BOOLEAN},
	[ORC_BYTE] = {"tinyint", TYPE_TINYINT},
	[ORC_SHORT] = {"smallint", TYPE_SMALLINT},
	[ORC_INT] = {"int", TYPE_INT},
	[ORC_LONG] = {"bigint", TYPE_BIGINT},
	[ORC_FLOAT] = {"float", TYPE_FLOAT},
	[ORC_DOUBLE] = {"double", TYPE_DOUBLE},
	[ORC_STRING] = {"string", TYPE_VARCHAR},
	[ORC_BINARY] = {"binary", TYPE_VARBINARY},
	[ORC_TIMESTAMP] = {"timestamp", TYPE_TIMESTAMP},
	[ORC_LIST] = {"array", TYPE_ARRAY},
	[ORC_MAP] = {"map", TYPE_MAP},
	[ORC_STRUCT] = {"struct", TYPE_ROW},
	[ORC_UNION] = {"uniontype", TYPE_ROW},
	[ORC_DECIMAL] = {"decimal", TYPE_DECIMAL},
	[ORC_DATE] = {"date", TYPE_DATE},
	[ORC_VARCHAR] = {"varchar", TYPE_VARCHAR},
	[ORC_CHAR] = {"char", TYPE_CHAR},
	[ORC_INSTANT] = {"timestamp with local time zone", TYPE_TIMESTAMP_LTZ},
};

const char *
orc_kind_name(OrcKind kind)
{
	return kinds[kind].name;
}

static int64_t
bounded_field(Bytes message, int number, int64_t limit, const char *what)
{
	uint64_t value = proto_integer(message, number);

	require_intact(limit >= 0 && value <= (uint64_t) limit, "ORC metadata has an invalid %s", what);
	return (int64_t) value;
}

static Bytes
read_metadata(OrcFile *file, ByteRange range)
{
	check_metadata_size(range.length, "ORC metadata");

	/* Else each chunk and each header would be a request. */
	file_prefetch(file->source.file, &range, range.length > 0);
	return orc_read_range(&file->source, range, MAX_METADATA_BYTES);
}

void
orc_file_prefetch(InputFile *input)
{
	int64_t length = input->size <= SMALL_FILE_BYTES ? input->size : TAIL_BYTES;

	file_prefetch(input, &(ByteRange){input->size - length, length}, 1);
}

static Bytes
read_postscript(InputFile *input)
{
	require_intact(input->size > MAGIC_LENGTH, "not an ORC file");

	int64_t length = file_read(input, input->size - 1, 1).data[0];

	require_intact(length > MAGIC_LENGTH && length < input->size - MAGIC_LENGTH, "not an ORC file");

	Bytes postscript = file_read(input, input->size - 1 - length, length);
	Bytes ending = bytes_slice(postscript, length - MAGIC_LENGTH, MAGIC_LENGTH);

	/* The earliest writers put the magic at the start only. */
	require_intact(bytes_equal(ending, bytes_of_string(MAGIC)) ||
					   bytes_equal(file_read(input, 0, MAGIC_LENGTH), bytes_of_string(MAGIC)),
				   "not an ORC file");
	return postscript;
}

static Codec
codec_numbered(uint64_t number)
{
	switch (number)
	{
		case 0:
			return CODEC_NONE;
		case 1:
			return CODEC_DEFLATE;
		case 2:
			return CODEC_SNAPPY;
		case 3:
			fail(FAIL_UNSUPPORTED, "ORC compression LZO is not supported");
		case 4:
			return CODEC_LZ4;
		case 5:
			return CODEC_ZSTD;
		case 6:
			return CODEC_BROTLI;
		default:
			fail(FAIL_UNSUPPORTED, "ORC compression %" PRIu64 " is not supported", number);
	}
}

static OrcSource
make_source(InputFile *input, Bytes postscript)
{
	ProtoIntegers version = proto_integers(postscript, POSTSCRIPT_VERSION);
	uint64_t chunk_limit = proto_integer(postscript, POSTSCRIPT_CHUNK_LIMIT);
	Codec codec = codec_numbered(proto_integer(postscript, POSTSCRIPT_COMPRESSION));

	if (version.count >= 2 && version.items[0] != 0)
		fail(FAIL_UNSUPPORTED, "ORC format version %" PRIu64 ".%" PRIu64 " is not supported",
			 version.items[0], version.items[1]);
	if (codec != CODEC_NONE && chunk_limit > MAX_CHUNK_LIMIT)
		fail(FAIL_LIMIT, "the ORC compression block size is above the limit of %" PRId64 " MB",
			 MAX_CHUNK_LIMIT / MIB);
	return (OrcSource){input, codec, chunk_limit ? chunk_limit : DEFAULT_CHUNK_LIMIT,
					   buffer_create(0)};
}

static int32_t
field_id_of(Bytes node)
{
	ProtoList attributes = proto_list(node, NODE_ATTRIBUTES);
	int64_t id;

	for (int i = 0; i < attributes.count; i++)
	{
		Bytes pair = attributes.items[i];

		if (bytes_equal(proto_bytes(pair, ATTRIBUTE_KEY), bytes_of_string("iceberg.id")) &&
			text_parse_integer(string_of_bytes(proto_bytes(pair, ATTRIBUTE_VALUE)), &id))
			return (int32_t) id;
	}
	return NO_FIELD_ID;
}

/* Parses the next column, and those under it. */
static void
parse_type(OrcFile *file, ProtoList nodes, OrcType *type, int depth)
{
	require_intact(file->ncolumns < nodes.count, "the ORC type tree is incomplete");
	if (depth > MAX_NESTING + 1)
		fail(FAIL_LIMIT, "an ORC type is nested more than %d levels deep", MAX_NESTING);

	Bytes node = nodes.items[file->ncolumns];
	ProtoIntegers children = proto_integers(node, NODE_CHILDREN);
	ProtoList names = proto_list(node, NODE_NAMES);
	uint64_t kind = proto_integer(node, NODE_KIND);

	if (kind >= ORC_KIND_COUNT)
		fail(FAIL_UNSUPPORTED, "ORC type %" PRIu64 " is not supported", kind);

	bool has_length = kind == ORC_CHAR || kind == ORC_VARCHAR;
	int expected = kind == ORC_STRUCT ? names.count : kind == ORC_MAP ? 2 : kind == ORC_LIST;

	require_intact((kind == ORC_UNION || children.count == expected) &&
					   children.count < nodes.count,
				   "an ORC type has the wrong number of children");
	type->column = file->ncolumns++;
	type->kind = (OrcKind) kind;
	type->field_id = field_id_of(node);
	type->precision =
		bounded_field(node, has_length ? NODE_MAX_LENGTH : NODE_PRECISION, INT32_MAX, "precision");
	type->scale = bounded_field(node, NODE_SCALE, INT32_MAX, "scale");
	type->children = mem_new_array(OrcType, children.count);
	type->nchildren = children.count;
	for (int i = 0; i < children.count; i++)
	{
		require_intact(children.items[i] == (uint64_t) file->ncolumns,
					   "ORC types do not form a tree");
		if (kind == ORC_STRUCT)
			type->children[i].name = string_of_bytes(names.items[i]);
		parse_type(file, nodes, &type->children[i], depth + 1);
	}
}

static void
parse_stripes(OrcFile *file, ProtoList stripes)
{
	int64_t limit = file->stripe_stats.offset;
	int64_t end = 0;

	for (int i = 0; i < stripes.count; i++)
	{
		Bytes message = stripes.items[i];
		OrcStripeInfo *stripe = array_push(file->stripes, file->nstripes);

		stripe->offset = bounded_field(message, STRIPE_OFFSET, limit, "stripe offset");
		require_intact(stripe->offset >= end, "ORC stripes overlap");
		end = stripe->offset;
		end += bounded_field(message, STRIPE_INDEX_LENGTH, limit - end, "stripe length");
		end += bounded_field(message, STRIPE_DATA_LENGTH, limit - end, "stripe length");
		stripe->footer.offset = end;
		end += bounded_field(message, STRIPE_FOOTER_LENGTH, limit - end, "stripe length");
		stripe->footer.length = end - stripe->footer.offset;

		/* The bound leaves room to add a batch or a group to any row number. */
		stripe->nrows =
			bounded_field(message, STRIPE_ROWS, INT64_MAX / 2 - file->nrows, "row count");
		stripe->first_row = file->nrows;
		file->nrows += stripe->nrows;
	}
}

static void
parse_footer(OrcFile *file, Bytes footer)
{
	ProtoList nodes = proto_list(footer, FOOTER_TYPES);

	if (proto_has(footer, FOOTER_ENCRYPTION))
		fail(FAIL_UNSUPPORTED, "encrypted ORC files are not supported");
	if (nodes.count > MAX_FIELDS + 1)
		fail(FAIL_LIMIT, "an ORC file has %d columns; the limit is %d", nodes.count - 1,
			 MAX_FIELDS);
	parse_type(file, nodes, &file->root, 0);
	if (file->root.kind != ORC_STRUCT)
		fail(FAIL_UNSUPPORTED, "ORC files whose rows are not structs are not supported");

	parse_stripes(file, proto_list(footer, FOOTER_STRIPES));
	require_intact(proto_integer(footer, FOOTER_ROWS) == (uint64_t) file->nrows,
				   "the row count of an ORC file is not that of its stripes");
	file->group_rows = bounded_field(footer, FOOTER_GROUP_ROWS, UINT32_MAX, "row index stride");
	file->writer = proto_integer(footer, FOOTER_WRITER);
	file->column_stats = proto_list(footer, FOOTER_STATS);
}

/* The section that ends there, with the length that this field of the postscript gives. */
static ByteRange
section_before(int64_t end, Bytes postscript, int number)
{
	int64_t length = bounded_field(postscript, number, end, "length");

	return (ByteRange){end - length, length};
}

OrcFile *
orc_file_open(InputFile *input)
{
	orc_file_prefetch(input);

	OrcFile *file = mem_new(OrcFile);
	Bytes postscript = read_postscript(input);
	ByteRange footer = section_before(input->size - 1 - (int64_t) postscript.length, postscript,
									  POSTSCRIPT_FOOTER_LENGTH);

	file->source = make_source(input, postscript);
	file->writer_version = proto_integer(postscript, POSTSCRIPT_WRITER_VERSION);
	file->stripe_stats = section_before(footer.offset, postscript, POSTSCRIPT_STATS_LENGTH);
	parse_footer(file, read_metadata(file, footer));
	return file;
}

ProtoList
orc_file_read_stripe_stats(OrcFile *file)
{
	ProtoList stripes = proto_list(read_metadata(file, file->stripe_stats), METADATA_STRIPES);

	return stripes.count == file->nstripes ? stripes : (ProtoList){0};
}

static DataType *
describe_struct(const OrcType *type)
{
	Field *fields = mem_new_array(Field, type->nchildren);

	for (int i = 0; i < type->nchildren; i++)
		fields[i] = (Field){.id = type->children[i].field_id,
							.name = type->children[i].name,
							.type = orc_type_describe(&type->children[i])};
	return type_row(fields, type->nchildren);
}

const DataType *
orc_type_describe(const OrcType *type)
{
	TypeKind kind = kinds[type->kind].described_as;

	switch (type->kind)
	{
		case ORC_STRUCT:
			return describe_struct(type);
		case ORC_LIST:
			return type_array(orc_type_describe(&type->children[0]));
		case ORC_MAP:
			return type_map(orc_type_describe(&type->children[0]),
							orc_type_describe(&type->children[1]));
		case ORC_UNION:
			fail(FAIL_UNSUPPORTED, "ORC type uniontype is not supported");
		case ORC_DECIMAL:
			return type->precision == 0 ? type_decimal(MAX_DECIMAL_PRECISION, UNDECLARED_SCALE)
										: type_decimal(type->precision, type->scale);
		case ORC_CHAR:
		case ORC_VARCHAR:
			return type_sized(kind, type->precision);
		case ORC_TIMESTAMP:
		case ORC_INSTANT:
			return type_sized(kind, 9);
		default:
			return type_scalar(kind);
	}
}

/* Streams follow each other from the start of the stripe, in the order of the list. */
static void
locate_streams(OrcStripe *stripe, ProtoList extents)
{
	int64_t offset = stripe->info->offset;

	for (int i = 0; i < extents.count; i++)
	{
		Bytes extent = extents.items[i];
		uint64_t kind = proto_integer(extent, EXTENT_KIND);
		int64_t column = bounded_field(extent, EXTENT_COLUMN, stripe->file->ncolumns - 1, "column");
		int64_t length = bounded_field(extent, EXTENT_LENGTH, stripe->info->footer.offset - offset,
									   "stream length");

		if (kind < STREAM_KIND_COUNT)
			stripe->columns[column].streams[kind] = (ByteRange){offset, length};
		offset += length;
	}
}

OrcStripe *
orc_stripe_open(OrcFile *file, int number)
{
	Arena *arena = arena_create("paimon ORC stripe");
	Arena *caller = arena_switch(arena);
	OrcStripe *stripe = mem_new(OrcStripe);
	Bytes footer = read_metadata(file, file->stripes[number].footer);
	ProtoList encodings = proto_list(footer, STRIPE_FOOTER_ENCODINGS);

	require_intact(encodings.count >= file->ncolumns, "an ORC stripe lacks a column's encoding");
	*stripe = (OrcStripe){
		.arena = arena,
		.file = file,
		.info = &file->stripes[number],
		.columns = mem_new_array(OrcLayout, file->ncolumns),
		.zone_name = string_of_bytes(proto_bytes(footer, STRIPE_FOOTER_ZONE)),
	};
	locate_streams(stripe, proto_list(footer, STRIPE_FOOTER_STREAMS));
	for (int i = 0; i < file->ncolumns; i++)
	{
		/* Direct and dictionary encodings alternate: two of version 1, two of version 2. */
		int64_t kind = bounded_field(encodings.items[i], ENCODING_KIND, 3, "encoding");
		OrcLayout *layout = &stripe->columns[i];

		layout->has_dictionary = kind % 2 == 1;
		layout->uses_version_2 = kind >= 2;
		layout->dictionary_size = proto_integer(encodings.items[i], ENCODING_DICTIONARY_SIZE);
	}
	arena_switch(caller);
	return stripe;
}

Bytes
orc_stripe_index_entry(OrcStripe *stripe, int column, int64_t group)
{
	OrcLayout *layout = &stripe->columns[column];
	int64_t group_rows = stripe->file->group_rows;

	if (!layout->index_is_read)
	{
		Arena *caller = arena_switch(stripe->arena);
		Bytes index = read_metadata(stripe->file, layout->streams[STREAM_ROW_INDEX]);

		layout->index = proto_list(index, INDEX_ENTRIES);
		layout->index_is_read = true;
		arena_switch(caller);
	}
	if (layout->index.count != (stripe->info->nrows + group_rows - 1) / group_rows)
		return bytes_of_string("");
	return layout->index.items[group];
}
