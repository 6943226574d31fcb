/*
 * avro_writer.c
 *	  Writes manifests as Avro container files.
 *
 * Java resolves a file's schema against its own by the names of records, so
 * these must be the names that it would have chosen.
 */
#include <sys/random.h>
#include <unistd.h>

#include "base/bounds.h"
#include "base/error.h"
#include "base/json.h"
#include "format/codec.h"
#include "format/varint.h"
#include "format/writer.h"
#include "vector/decimal.h"

#define RECORD_NAMESPACE "org.apache.paimon.avro.generated"
#define BLOCK_BYTES (64 * KIB)
#define MARKER_BYTES 16

typedef struct AvroWriter
{
	FileWriter base;
	Codec codec;
	int zstd_level;
	uint8_t marker[MARKER_BYTES];
	ByteBuffer block;
	int64_t block_rows;
} AvroWriter;

static Json *schema_of(const DataType *type, const char *record_name);

static Json *
complex_schema(const char *type)
{
	Json *schema = json_new_object();

	json_put(schema, "type", json_new_string(type));
	return schema;
}

static Json *
record_schema(const DataType *row, const char *name, const char *namespace)
{
	Json *schema = complex_schema("record");
	Json *fields = json_new_array();

	for (int i = 0; i < row->nfields; i++)
	{
		const Field *field = &row->fields[i];
		Json *item = json_new_object();

		json_put(item, "name", json_new_string(field->name));
		json_put(item, "type", schema_of(field->type, string_format("%s_%s", name, field->name)));
		if (!field->type->not_null)
			json_put(item, "default", NULL);
		json_append(fields, item);
	}
	json_put(schema, "name", json_new_string(name));
	if (namespace)
		json_put(schema, "namespace", json_new_string(namespace));
	json_put(schema, "fields", fields);
	return schema;
}

static Json *
value_schema(const DataType *type, const char *record_name)
{
	Json *schema;

	if (type->kind == TYPE_BOOLEAN)
		return json_new_string("boolean");
	if (type_is_integer(type))
		return json_new_string(type->kind == TYPE_BIGINT ? "long" : "int");
	if (type_is_string(type) || type_is_binary(type))
		return json_new_string(type_is_string(type) ? "string" : "bytes");
	if (type->kind == TYPE_ROW)
		return record_schema(type, record_name, NULL);
	if (type->kind == TYPE_ARRAY)
	{
		schema = complex_schema("array");
		json_put(schema, "items", schema_of(type->element, record_name));
	}
	else if (type->kind == TYPE_TIMESTAMP && type->precision <= 3)
	{
		schema = complex_schema("long");
		json_put(schema, "logicalType", json_new_string("timestamp-millis"));
	}
	else
		fail(FAIL_UNSUPPORTED, "cannot write type %s to an Avro file", type_name(type));
	return schema;
}

static Json *
schema_of(const DataType *type, const char *record_name)
{
	if (type->not_null)
		return value_schema(type, record_name);

	Json *branches = json_new_array();

	json_append(branches, json_new_string("null"));
	json_append(branches, value_schema(type, record_name));
	return branches;
}

static void
put_bytes(ByteBuffer *output, Bytes bytes)
{
	buffer_append_zigzag(output, (int64_t) bytes.length);
	buffer_append(output, bytes);
}

static void
put_value(ByteBuffer *output, const char *name, const DataType *type, Value value)
{
	if (!type->not_null)
		buffer_append_zigzag(output, !value.is_null);
	else if (value.is_null)
		writer_fail_null(name);
	if (value.is_null)
		return;

	if (type->storage == STORAGE_BYTES)
		put_bytes(output, value.bytes);
	else if (type->kind == TYPE_ROW)
	{
		for (int i = 0; i < type->nfields; i++)
			put_value(output, type->fields[i].name, type->fields[i].type, value.items[i]);
	}
	else if (type->storage == STORAGE_LIST)
	{
		if (value.count > 0)
			buffer_append_zigzag(output, value.count);
		for (int i = 0; i < value.count; i++)
			put_value(output, name, type->element, value.items[i]);
		buffer_append_zigzag(output, 0);
	}
	else if (type->kind == TYPE_BOOLEAN)
		buffer_append_byte(output, value.integer != 0);
	else if (type->kind == TYPE_FLOAT)
		buffer_append(output, bytes_of(&(float){(float) value.real}, sizeof(float)));
	else if (type->kind == TYPE_DOUBLE)
		buffer_append(output, bytes_of(&value.real, sizeof(double)));
	else if (type->kind == TYPE_DECIMAL)
		put_bytes(output, decimal_to_big_endian(value.integer, (uint8_t[sizeof(Int128)]){0}));
	else if (type->kind == TYPE_TIMESTAMP && type->precision <= 3)
		buffer_append_zigzag(output, floor_div((int64_t) value.integer, 1000));
	else
		buffer_append_zigzag(output, (int64_t) value.integer);
}

static void
avro_flush(FileWriter *base)
{
	AvroWriter *writer = (AvroWriter *) base;
	Bytes block = buffer_bytes(&writer->block);
	ByteBuffer output = {0};

	if (writer->block_rows == 0)
		return;
	buffer_append_zigzag(&output, writer->block_rows);
	put_bytes(&output, writer->codec == CODEC_ZSTD ? writer_compress(&block, 1, writer->zstd_level)
												   : codec_deflate(writer->codec, block));
	buffer_append(&output, bytes_of(writer->marker, MARKER_BYTES));
	writer_emit(base, buffer_bytes(&output));
	writer->block.length = 0;
	writer->block_rows = 0;
}

static void
avro_append(FileWriter *base, const Vector *const *columns, Selection rows)
{
	AvroWriter *writer = (AvroWriter *) base;
	const Field *fields = base->row_type->fields;

	for (int i = 0; i < rows.count; i++)
	{
		for (int column = 0; column < base->row_type->nfields; column++)
			put_value(&writer->block, fields[column].name, fields[column].type,
					  vector_get(columns[column], selection_row(rows, i)));
		writer->block_rows++;
		if (writer->block.length >= BLOCK_BYTES)
			avro_flush(base);
	}
}

static int64_t
avro_size(const FileWriter *base)
{
	return base->written + (int64_t) ((const AvroWriter *) base)->block.length;
}

static const ColumnStats *
avro_finish(FileWriter *base)
{
	return NULL;
}

static void
write_header(AvroWriter *writer, const Properties *given)
{
	Properties metadata = properties_copy(given);
	ByteBuffer header = {0};

	if (!properties_get(&metadata, "avro.schema", NULL))
		properties_set(
			&metadata, "avro.schema",
			json_format(record_schema(writer->base.row_type, "record", RECORD_NAMESPACE)));
	properties_set(&metadata, "avro.codec", writer->codec == CODEC_ZSTD ? "zstandard" : "deflate");
	buffer_append_string(&header, "Obj\x01");
	buffer_append_zigzag(&header, metadata.count);
	for (int i = 0; i < metadata.count; i++)
	{
		put_bytes(&header, bytes_of_string(metadata.items[i].key));
		put_bytes(&header, bytes_of_string(metadata.items[i].value));
	}
	buffer_append_zigzag(&header, 0);
	buffer_append(&header, bytes_of(writer->marker, MARKER_BYTES));
	writer_emit(&writer->base, buffer_bytes(&header));
}

static FileWriter *
open_writer(OutputFile *file, const DataType *row_type, const Properties *header, Codec codec,
			int zstd_level)
{
	static const FileWriterOps ops = {avro_append, avro_size, avro_flush, avro_finish};
	AvroWriter *writer = (AvroWriter *) writer_create(sizeof(AvroWriter), &ops, file, row_type);
	Arena *outer = arena_switch(writer->base.arena);

	if (getentropy(writer->marker, MARKER_BYTES) != 0)
		fail(FAIL_IO, "could not generate random bytes");
	writer->codec = codec;
	writer->zstd_level = zstd_level;
	writer->block = buffer_create(0);
	arena_switch(writer->base.scratch);
	write_header(writer, header);
	arena_switch(outer);
	return &writer->base;
}

FileWriter *
avro_writer_open(OutputFile *file, const DataType *row_type, WriteOptions options)
{
	return open_writer(file, row_type, &(Properties){0}, CODEC_ZSTD, options.zstd_level);
}

FileWriter *
avro_writer_open_plain(OutputFile *file, const DataType *row_type, const Properties *header)
{
	return open_writer(file, row_type, header, CODEC_DEFLATE, 0);
}
