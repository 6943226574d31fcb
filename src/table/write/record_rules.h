/*
 * record_rules.h
 *	  What a table's merge engine and ordering mean for the records that we write.
 */
#ifndef PAIMON_RECORD_RULES_H
#define PAIMON_RECORD_RULES_H

#include "table/merge/engine/engine.h"
#include "table/merge/engine/field_aggregator.h"
#include "table/version.h"

/* How a column's value comes out of the records of its key. */
typedef enum ColumnFold
{
	FOLD_LAST,			/* it is the last record's */
	FOLD_LAST_NON_NULL, /* or that of the last record that has one */
	FOLD_IDEMPOTENT,	/* in any order, and a repeated input changes nothing */
	FOLD_COMMUTATIVE,	/* in any order */
	FOLD_ORDERED,		/* in their order, but in any grouping */
	FOLD_ONE_BY_ONE,	/* an input can take something out of the stored value */
} ColumnFold;

typedef struct RecordColumn
{
	ColumnFold fold;
	FieldAggregator *sum; /* NULL unless that is its function */
	bool is_ordering;	  /* it is in the key or in sequence.field, or orders a sequence group */
} RecordColumn;

typedef struct RecordRules
{
	const TableVersion *version;
	const DataType *row_type;
	ReadRules read;
	MergeEngine *engine; /* NULL if one of a key's records is picked */
	RecordColumn *columns;
	const int *sequence_columns; /* of read.sequence_fields */
	int kind_column;			 /* of rowkind.field, or -1 */
	bool ignores_update_before;
	bool has_groups;
	bool removes_on_delete;	 /* a -D makes the engine start over */
	bool keeps_first_values; /* even then, some function ignores all inputs but a key's first */
	bool removes_by_group;	 /* a -D removes the row if it is new enough for a sequence group */
} RecordRules;

/* Raises FAIL_UNSUPPORTED for an aggregate function that we lack. */
extern RecordRules *record_rules_of(const TableVersion *version);

/* Compares two values of the index-th sequence field.  The greater is applied later. */
extern int sequence_field_compare(const RecordRules *rules, int index, Value a, Value b);

/* False if the value of rowkind.field names no kind. */
extern bool row_kind_parse(Value text, RowKind *kind);

/* Whether a column can store a value that a function has computed. */
extern bool computed_value_fits(const DataType *type, Value value);

#endif /* PAIMON_RECORD_RULES_H */
