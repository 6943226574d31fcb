/*
 * aggregator.h
 *	  The aggregate function of one column, as both merge engines apply it.
 */
#ifndef PAIMON_AGGREGATOR_H
#define PAIMON_AGGREGATOR_H

#include "base/error.h"
#include "base/memory.h"
#include "spec/schema.h"
#include "vector/value.h"

typedef struct Aggregator Aggregator;

/* Changes neither operand, but the result may borrow from both. */
typedef Value (*FoldFunction)(Aggregator *aggregator, Value accumulator, Value input);

typedef struct AggregateFunction
{
	const char *name;
	bool (*accepts)(const DataType *type);	   /* NULL for any type */
	void (*configure)(Aggregator *aggregator); /* may be NULL */
	FoldFunction add;
	FoldFunction retract; /* NULL if that is an error */
	bool sees_nulls;	  /* else add gets no NULL, and a NULL yields to the other operand */
	bool never_reverses;  /* a late input is added like any other */
	bool allocates; /* a result is an operand, or else borrows nothing that an earlier call made */
} AggregateFunction;

struct Aggregator
{
	const AggregateFunction *function;
	const Field *column;
	const Properties *table_options;
	bool ignores_retractions;
	bool has_started;	  /* for the functions that keep a key's first value */
	const void *settings; /* the function's own */
	Arena *arenas[2];	  /* if it allocates: that of the last value made, and a spare */
};

/* The name of the function that the options give the column, or NULL. */
extern const char *aggregate_function_name(const TableSchema *schema, const char *column);

/* FAIL_UNSUPPORTED for a function that we lack, or that does not take the column's type. */
extern Aggregator *aggregator_create(const TableSchema *schema, const Field *column,
									 const char *name);

/* To be called before the records of each key. */
static inline void
aggregator_reset(Aggregator *aggregator)
{
	aggregator->has_started = false;
}

/* A result stays valid until the aggregator has made another. */
extern Value aggregator_add(Aggregator *aggregator, Value accumulator, Value input);
extern Value aggregator_retract(Aggregator *aggregator, Value accumulator, Value input);

/* For an input that is older than what the accumulator holds. */
extern Value aggregator_add_late(Aggregator *aggregator, Value accumulator, Value input);

/* The key of the column's option of that name: fields.COLUMN.NAME. */
extern const char *aggregator_option_key(const Aggregator *aggregator, const char *name);
extern const char *aggregator_option(const Aggregator *aggregator, const char *name,
									 const char *fallback);
extern bool aggregator_flag(const Aggregator *aggregator, const char *name);

/* For a value that Java could not merge either. */
extern NORETURN void aggregator_fail(const Aggregator *aggregator, FailureKind kind,
									 const char *problem);

/* arithmetic.c */
extern const AggregateFunction sum_function;
extern const AggregateFunction product_function;

/* listagg.c */
extern const AggregateFunction listagg_function;

/* collections.c */
extern const AggregateFunction collect_function;
extern const AggregateFunction merge_map_function;
extern const AggregateFunction merge_map_with_keytime_function;

/* nested_rows.c */
extern const AggregateFunction nested_update_function;
extern const AggregateFunction nested_partial_update_function;

#endif /* PAIMON_AGGREGATOR_H */
