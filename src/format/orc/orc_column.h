/*
 * orc_column.h
 *	  Matching ORC columns with wanted types, and moving about in their streams.
 */
#ifndef PAIMON_ORC_COLUMN_H
#define PAIMON_ORC_COLUMN_H

#include "format/orc/orc_rle.h"
#include "format/orc/orc_time.h"

/* A wanted column, with those under it. */
typedef struct OrcColumn
{
	const DataType *type;
	const OrcType *stored; /* NULL if the file lacks it */
	struct OrcColumn *children;
	int nchildren;

	/* These belong to the current stripe.  The decoders are NULL where there is no stream. */
	OrcStripe *stripe;
	OrcDecoder *present;
	OrcDecoder *data;
	OrcDecoder *extra; /* a string's lengths, a decimal's scales or a timestamp's fractions */
	OrcClock *clock;
	Bytes *dictionary; /* NULL until it is needed */
	uint64_t dictionary_id;
} OrcColumn;

/* Matches a row type with the file's.  The result's children are the row type's fields. */
extern OrcColumn *orc_column_plan(const OrcFile *file, const DataType *row_type);

/* Moves to the first row of a stripe. */
extern void orc_column_start(OrcColumn *column, OrcStripe *stripe, const ReadRequest *request);

extern void orc_column_skip(OrcColumn *column, int64_t count);

/* Moves to the first row of a group; or returns false if the row index does not say how. */
extern bool orc_column_seek(OrcColumn *column, int64_t group);

static inline OrcLayout *
orc_column_layout(const OrcColumn *column)
{
	return &column->stripe->columns[column->stored->column];
}

/* A decoder for one of the column's streams, in the current arena. */
extern OrcDecoder *orc_column_open_integers(const OrcColumn *column, OrcStreamKind kind,
											bool is_signed);

/* Checks that each is a plausible length, so that the sum cannot overflow. */
extern int64_t orc_sum_lengths(const int64_t *lengths, int count);

#endif /* PAIMON_ORC_COLUMN_H */
