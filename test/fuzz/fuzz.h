/*
 * fuzz.h
 *	  What the fuzz targets share.
 *
 * A target may raise any error.  A finding is a sanitizer's report, a broken
 * promise of an interface, or a long loop that does not check for interrupts.
 */
#ifndef PAIMON_FUZZ_H
#define PAIMON_FUZZ_H

#include "vector/predicate.h"

#define promise(condition) ((condition) ? (void) 0 : promise_broken(#condition))

extern NORETURN void promise_broken(const char *condition);

/* From 0 to count - 1.  An input always gets the same series of choices. */
extern int choose(int count);

/* Reads every byte of a value, so that the sanitizer checks it. */
extern void touch_bytes(Bytes bytes);
extern void touch_value(const DataType *type, Value value);
extern void touch_variant(Bytes value, Bytes metadata);

/* Any kind of leaf on a column, with that literal if it takes one. */
extern const Predicate *choose_condition(const DataType *row_type, int column, Value literal);

extern void fuzz_avro(Bytes input);
extern void fuzz_blob(Bytes input);
extern void fuzz_orc(Bytes input);
extern void fuzz_parquet(Bytes input);

extern void fuzz_archive(Bytes input);
extern void fuzz_binary_row(Bytes input);
extern void fuzz_bitmap(Bytes input);
extern void fuzz_blob_descriptor(Bytes input);
extern void fuzz_cast(Bytes input);
extern void fuzz_codec(Bytes input);
extern void fuzz_deletion_vector(Bytes input);
extern void fuzz_file_index(Bytes input);
extern void fuzz_iceberg_manifest(Bytes input);
extern void fuzz_iceberg_metadata(Bytes input);
extern void fuzz_manifest(Bytes input);
extern void fuzz_partition(Bytes input);
extern void fuzz_schema(Bytes input);
extern void fuzz_snapshot(Bytes input);
extern void fuzz_text(Bytes input);
extern void fuzz_thrift(Bytes input);
extern void fuzz_uri(Bytes input);
extern void fuzz_variant(Bytes input);
extern void fuzz_xml(Bytes input);

#endif /* PAIMON_FUZZ_H */
