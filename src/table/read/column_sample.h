/*
 * column_sample.h
 *	  A few blocks of consecutive values of one column, from all over a table.
 *
 * Files are read as they stand, without merging, which is near enough for estimates.
 */
#ifndef PAIMON_COLUMN_SAMPLE_H
#define PAIMON_COLUMN_SAMPLE_H

#include "table/read/scan.h"

typedef struct SampledValue
{
	Value value; /* not NULL */
	int block;
	double rows; /* that hold it: 1, unless a manifest speaks for a whole file */
} SampledValue;

typedef struct ColumnSample
{
	SampledValue *values;
	int count;
	int nblocks;
	double rows; /* with the NULLs */
	double bytes;

	double table_rows;
	Value min; /* over the table, if the manifests have them for every file; else NULL */
	Value max;
} ColumnSample;

/* The scan is of one scalar column, and has no predicate. */
extern ColumnSample column_sample_take(TableScan *scan);

/* The rows that a search for the value must decode. Files may be asked what they would skip. */
extern double column_rows_searched(ScanRequest request, Value value, bool asks_files);

extern bool table_is_remote(const TableVersion *version);

#endif /* PAIMON_COLUMN_SAMPLE_H */
