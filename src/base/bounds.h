/*
 * bounds.h
 *	  Limits on what bytes from outside may ask for.
 *
 * Each is far above what real tables need.  Passing one is FAIL_LIMIT.
 */
#ifndef PAIMON_BOUNDS_H
#define PAIMON_BOUNDS_H

#include "base/base.h"

#define KIB ((int64_t) 1024)
#define MIB (1024 * KIB)

/* Levels of ARRAY, MAP and ROW in a type, and of containers in a VARIANT. */
#define MAX_NESTING 100

/* Fields of one row type, and columns of one file. */
#define MAX_FIELDS 100000

/* A schema, snapshot, file footer or catalog reply. */
#define MAX_METADATA_BYTES (256 * MIB)

/* Values in one JSON document, each of which takes far more room once it is parsed. */
#define MAX_JSON_VALUES 10000000

/* Any one allocation, and so any page, block or value once decompressed. */
#define MAX_ALLOCATION (1024 * MIB - 1)

/* A bytea that we return, which leaves room for the headers of a value, a row and a message. */
#define MAX_VALUE_BYTES (MAX_ALLOCATION - 64 * KIB)

/* All that a bounded arena holds, unless work_mem allows more. */
#define MAX_BOUNDED_ARENA (2048 * MIB)

/* Elements of one nested column in one batch. */
#define MAX_BATCH_ELEMENTS (32 * 1024 * 1024)

/* A row that we write.  A scan holds it as stored, decoded and as Datums, in one bounded arena. */
#define MAX_ROW_BYTES (640 * MIB)

/* Pages of one catalog or object store listing. */
#define MAX_LISTING_PAGES 1000000

/* What the metadata is, such as "a Parquet footer", goes into the message. */
extern void check_metadata_size(int64_t size, const char *what);
extern void check_batch_elements(int64_t count);

#endif /* PAIMON_BOUNDS_H */
