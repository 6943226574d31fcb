/*
 * iceberg_records.h
 *	  The records of a manifest or manifest list, one at a time.  Private to iceberg/.
 */
#ifndef PAIMON_ICEBERG_RECORDS_H
#define PAIMON_ICEBERG_RECORDS_H

#include "base/error.h"
#include "base/slab.h"
#include "iceberg/iceberg_types.h"
#include "io/file_io.h"
#include "vector/value.h"

/* Records are taken apart in a scratch arena, and what is kept goes to the result's. */
typedef struct RecordDecoding
{
	Dialect dialect;
	void *result; /* the caller's */
	Arena *result_arena;
	Slab slab;
} RecordDecoding;

/* Calls the handler for each record, as the given type.  The current arena is the result's. */
extern void records_read(RecordDecoding *decoding, InputFile *stored,
						 const DataType *(*record_type)(RecordDecoding *, InputFile *),
						 void (*handle)(RecordDecoding *, const Value *));

/* For building that type. */
#define ROW_OF(fields) type_row(mem_copy(fields, sizeof(fields)), COUNT_OF(fields))

static inline Field
record_field(const char *name, const DataType *type)
{
	return (Field){.id = NO_FIELD_ID, .name = name, .type = type};
}

static inline Field
record_scalar(const char *name, TypeKind kind)
{
	return record_field(name, type_scalar(kind));
}

/* These raise FAIL_DAMAGED for NULL, and the second for a negative number too. */
extern Value record_required(Value value);
extern int64_t record_count(Value value);

/* The fallback stands for NULL or a negative number. */
extern int64_t record_optional(Value value, int64_t fallback);

/* 0 for NULL. */
extern int record_length(Value list);

/* Copies to the result's arena.  NULL gives no data. */
extern void *record_keep(RecordDecoding *decoding, const void *data, size_t size);
extern Bytes record_keep_bytes(RecordDecoding *decoding, Value value);
extern const char *record_keep_string(RecordDecoding *decoding, Value value);

extern void record_refuse_encryption(Value key_metadata);

#endif /* PAIMON_ICEBERG_RECORDS_H */
