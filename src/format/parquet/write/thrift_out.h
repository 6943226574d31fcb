/*
 * thrift_out.h
 *	  Writing a struct in Thrift's compact protocol.
 *
 * A zeroed ThriftOut is inside its outermost struct.  Fields go in the order of
 * their ids, and the items of a list have the id LIST_ITEM.
 */
#ifndef PAIMON_THRIFT_OUT_H
#define PAIMON_THRIFT_OUT_H

#include "base/buffer.h"
#include "format/parquet/thrift.h"

#define LIST_ITEM 0
#define MAX_STRUCT_DEPTH 8

typedef struct ThriftOut
{
	ByteBuffer buffer;
	int depth;
	int last_ids[MAX_STRUCT_DEPTH];
} ThriftOut;

extern void put_boolean(ThriftOut *out, int id, bool value);
extern void put_int8(ThriftOut *out, int id, int8_t value);
extern void put_int32(ThriftOut *out, int id, int32_t value);
extern void put_int64(ThriftOut *out, int id, int64_t value);
extern void put_binary(ThriftOut *out, int id, Bytes value);

/* That many items must follow.  Booleans have the type THRIFT_TRUE. */
extern void put_list(ThriftOut *out, int id, ThriftType type, int count);

extern void begin_struct(ThriftOut *out, int id);
extern void end_struct(ThriftOut *out);
extern void put_empty_struct(ThriftOut *out, int id);

/* Ends the outermost struct.  The result can be put into another. */
extern Bytes thrift_out_finish(ThriftOut *out);
extern void put_finished_struct(ThriftOut *out, int id, Bytes encoded);

#endif /* PAIMON_THRIFT_OUT_H */
