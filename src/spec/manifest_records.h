/*
 * manifest_records.h
 *	  The records of manifest lists, manifests and index manifests, as values.
 */
#ifndef PAIMON_MANIFEST_RECORDS_H
#define PAIMON_MANIFEST_RECORDS_H

#include "base/error.h"
#include "base/slab.h"
#include "io/file_io.h"
#include "spec/snapshot.h"
#include "vector/value.h"

#define RECORD_OF(fields) value_of_items(mem_copy(fields, sizeof(fields)), COUNT_OF(fields))

/* Runs in a scratch arena, so that the type is no part of the result. */
typedef const DataType *(*RecordTypeMaker)(void *state);

/* Runs in the result's arena, on a record that it may not keep. */
typedef void (*RecordHandler)(void *state, Slab *slab, const Value *record);

typedef Value (*RecordMaker)(const void *items, int index);

/* The current arena becomes bounded. */
extern void manifest_records_read(InputFile *file, RecordTypeMaker record_type, int version,
								  RecordHandler handle, void *state);

/* The file is durable on return, and named by the last segment of its URI. */
extern ManifestRef manifest_records_write(FileIO *io, const char *uri, const DataType *record_type,
										  RecordMaker make, const void *items, int count);

static inline Value
take_required(Value value)
{
	require_intact(!value.is_null, "a manifest record lacks a required field");
	return value;
}

static inline int64_t
take_integer(Value value)
{
	return (int64_t) take_required(value).integer;
}

static inline int64_t
take_count(Value value)
{
	int64_t count = take_integer(value);

	require_intact(count >= 0, "a manifest record has a negative size or count");
	return count;
}

static inline int64_t
take_optional(Value value)
{
	return value.is_null ? NOT_RECORDED : (int64_t) value.integer;
}

static inline Value
value_of_optional(int64_t number)
{
	return number == NOT_RECORDED ? NULL_VALUE : value_of_integer(number);
}

extern bool take_is_deletion(Value kind);

/* A NULL gives no bytes, or a null pointer. */
extern Bytes take_bytes(Slab *slab, Value value);
extern const char *take_string(Slab *slab, Value value);

#endif /* PAIMON_MANIFEST_RECORDS_H */
