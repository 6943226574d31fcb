/*
 * field_aggregator.h
 *	  The aggregate function of one column, as both merge engines apply it.
 */
#ifndef PAIMON_FIELD_AGGREGATOR_H
#define PAIMON_FIELD_AGGREGATOR_H

#include "base/error.h"
#include "base/memory.h"
#include "spec/schema.h"
#include "vector/value.h"

typedef struct FieldAggregator FieldAggregator;

/* Changes neither operand, but the result may borrow from both. */
typedef Value (*FoldFunction)(FieldAggregator *aggregator, Value accumulator, Value input);

typedef struct FieldFunction
{
	const char *name;
	bool (*accepts)(const DataType *type);			/* NULL for any type */
	void (*configure)(FieldAggregator *aggregator); /* may be NULL */
	FoldFunction add;
	FoldFunction retract; /* NULL if that is an error */
	bool sees_nulls;	  /* else add gets no NULL, and a NULL yields to the other operand */
	bool never_reverses;  /* a late input is added like any other */
	bool allocates; /* a result is an operand, or else borrows nothing that an earlier call made */
} FieldFunction;

struct FieldAggregator
{
	const FieldFunction *function;
	const Field *column;
	const Properties *table_options;
	bool ignores_retractions;
	bool has_started;	  /* for the functions that keep a key's first value */
	const void *settings; /* the function's own */
	Arena *arenas[2];	  /* if it allocates: that of the last value made, and a spare */
};

/* The name of the function that the options give the column, or NULL. */
extern const char *field_function_name(const TableSchema *schema, const char *column);

/* FAIL_UNSUPPORTED for a function that we lack, or that does not take the column's type. */
extern FieldAggregator *field_aggregator_create(const TableSchema *schema, const Field *column,
												const char *name);

/* To be called before the records of each key. */
static inline void
field_aggregator_reset(FieldAggregator *aggregator)
{
	aggregator->has_started = false;
}

/* A result stays valid until the aggregator has made another. */
extern Value field_aggregator_add(FieldAggregator *aggregator, Value accumulator, Value input);
extern Value field_aggregator_retract(FieldAggregator *aggregator, Value accumulator, Value input);

/* For an input that is older than what the accumulator holds. */
extern Value field_aggregator_add_late(FieldAggregator *aggregator, Value accumulator, Value input);

/* The key of the column's option of that name: fields.COLUMN.NAME. */
extern const char *field_aggregator_option_key(const FieldAggregator *aggregator, const char *name);
extern const char *field_aggregator_option(const FieldAggregator *aggregator, const char *name,
										   const char *fallback);
extern bool field_aggregator_flag(const FieldAggregator *aggregator, const char *name);

/* For a value that Java could not merge either. */
extern NORETURN void field_aggregator_fail(const FieldAggregator *aggregator, FailureKind kind,
										   const char *problem);

/* arithmetic.c */
extern const FieldFunction sum_function;
extern const FieldFunction product_function;

/* listagg.c */
extern const FieldFunction listagg_function;

/* collections.c */
extern const FieldFunction collect_function;
extern const FieldFunction merge_map_function;
extern const FieldFunction merge_map_with_keytime_function;

/* nested_rows.c */
extern const FieldFunction nested_update_function;
extern const FieldFunction nested_partial_update_function;

#endif /* PAIMON_FIELD_AGGREGATOR_H */
