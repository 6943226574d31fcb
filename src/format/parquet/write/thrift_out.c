/*
 * thrift_out.c
 *	  Writing a struct in Thrift's compact protocol.
 */
#include "format/parquet/write/thrift_out.h"

#include "format/varint.h"

/* The most that fits in the upper half of a header byte. */
#define MAX_NIBBLE 15

static void
put_header(ThriftOut *out, int id, ThriftType type)
{
	if (id == LIST_ITEM)
		return;

	int step = id - out->last_ids[out->depth];

	buffer_append_byte(&out->buffer, (uint8_t) ((step <= MAX_NIBBLE ? step << 4 : 0) | type));
	if (step > MAX_NIBBLE)
		buffer_append_zigzag(&out->buffer, id);
	out->last_ids[out->depth] = id;
}

void
put_boolean(ThriftOut *out, int id, bool value)
{
	ThriftType type = value ? THRIFT_TRUE : THRIFT_FALSE;

	if (id == LIST_ITEM)
		buffer_append_byte(&out->buffer, type);
	put_header(out, id, type);
}

void
put_int8(ThriftOut *out, int id, int8_t value)
{
	put_header(out, id, THRIFT_BYTE);
	buffer_append_byte(&out->buffer, (uint8_t) value);
}

void
put_int32(ThriftOut *out, int id, int32_t value)
{
	put_header(out, id, THRIFT_I32);
	buffer_append_zigzag(&out->buffer, value);
}

void
put_int64(ThriftOut *out, int id, int64_t value)
{
	put_header(out, id, THRIFT_I64);
	buffer_append_zigzag(&out->buffer, value);
}

void
put_binary(ThriftOut *out, int id, Bytes value)
{
	put_header(out, id, THRIFT_BINARY);
	buffer_append_varint(&out->buffer, value.length);
	buffer_append(&out->buffer, value);
}

void
put_list(ThriftOut *out, int id, ThriftType type, int count)
{
	put_header(out, id, THRIFT_LIST);
	buffer_append_byte(&out->buffer, (uint8_t) (LESSER(count, MAX_NIBBLE) << 4 | type));
	if (count >= MAX_NIBBLE)
		buffer_append_varint(&out->buffer, count);
}

void
begin_struct(ThriftOut *out, int id)
{
	put_header(out, id, THRIFT_STRUCT);
	out->last_ids[++out->depth] = 0;
}

void
end_struct(ThriftOut *out)
{
	buffer_append_byte(&out->buffer, THRIFT_STOP);
	out->depth--;
}

void
put_empty_struct(ThriftOut *out, int id)
{
	begin_struct(out, id);
	end_struct(out);
}

Bytes
thrift_out_finish(ThriftOut *out)
{
	end_struct(out);
	return buffer_bytes(&out->buffer);
}

void
put_finished_struct(ThriftOut *out, int id, Bytes encoded)
{
	put_header(out, id, THRIFT_STRUCT);
	buffer_append(&out->buffer, encoded);
}
