/*
 * engine.h
 *	  The merge engines that build a row out of all the records of a key:
 *	  partial-update and aggregation.
 */
#ifndef PAIMON_ENGINE_H
#define PAIMON_ENGINE_H

#include "spec/row_kind.h"
#include "spec/schema.h"
#include "vector/value.h"

typedef struct KeyRecord
{
	RowKind kind;
	const Value *values; /* one for each column of the engine's row type */
} KeyRecord;

typedef struct MergeEngine MergeEngine;

struct MergeEngine
{
	/*
	 * Folds one or more records, oldest first, into the result, and returns its
	 * kind.  Strings within nested values are the records' own; the rest of the
	 * result may last only until the next call.
	 */
	RowKind (*merge)(MergeEngine *engine, const KeyRecord *records, int count, Value *result);

	/*
	 * For each column, the function whose fold gives the same result, as long as
	 * no record is a retraction.  NULL if columns depend on each other.
	 */
	struct FieldAggregator **column_functions;
};

/*
 * The row type is some of the schema's columns, in any order.  A function that
 * we lack is FAIL_UNSUPPORTED if it applies to one of them.
 */
extern MergeEngine *aggregation_engine_create(const TableSchema *schema, const DataType *row_type);

/* The row type must include partial_update_ordering_columns(). */
extern MergeEngine *partial_update_engine_create(const TableSchema *schema,
												 const DataType *row_type, bool ignore_delete);
extern StringList partial_update_ordering_columns(const TableSchema *schema);

#endif /* PAIMON_ENGINE_H */
