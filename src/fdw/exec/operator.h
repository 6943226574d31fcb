/*
 * operator.h
 *	  What our CustomScan nodes share: their children, their filter, and their tuples.
 */
#ifndef PAIMON_OPERATOR_H
#define PAIMON_OPERATOR_H

#include "nodes/extensible.h"

#include "fdw/exec/batch_input.h"
#include "fdw/exec/exchange.h"
#include "fdw/exec/scan_tuples.h"

typedef struct Operator Operator;

typedef struct OperatorKind
{
	const char *name;
	size_t size; /* of its state, which begins with an Operator */

	/* A reader with a column for each entry of custom_scan_tlist, in that order. */
	BatchReader *(*open)(Operator *operator);

	/* As in BatchNodeOps. These may be NULL. */
	void (*add_filter)(Operator *operator, int column, const KeyFilter *filter);
	void (*restart)(Operator *operator);

	void (*begin)(Operator *operator); /* may be NULL */
	void (*explain)(Operator *operator, List * context, struct ExplainState *explain);
} OperatorKind;

struct Operator
{
	CustomBatchNode base;
	const OperatorKind *kind;
	const CustomScan *plan;
	BatchInput *inputs[2];
	Exchange *exchange; /* NULL unless the plan is parallel-aware, and may have workers */

	/* For returning tuples. */
	ScanTuples *tuples;
	int next_row;
	int nrows;
};

/* For CreateCustomScanState. */
extern Node *operator_create(const OperatorKind *kind, CustomScan *plan);

/*
 * For add_filter. An input may drop just some of the rows that fail a filter, which can leave
 * a group incomplete or a row without its match. This drops all such results, before any
 * expression can see them and raise an error.
 */
extern void operator_enforce_filter(Operator *operator, int column, const KeyFilter *filter);

/* The SQL type of a column of one of its inputs. */
extern Oid operator_input_type(const Operator *operator, int input, int column);

/* Shows the expressions as a list. */
extern void explain_expressions(const char *label, List *expressions, List *context,
								struct ExplainState *explain);

#endif /* PAIMON_OPERATOR_H */
