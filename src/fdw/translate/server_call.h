/*
 * server_call.h
 *	  Expressions on batches that the server's executor evaluates, row by row.
 */
#ifndef PAIMON_SERVER_CALL_H
#define PAIMON_SERVER_CALL_H

#include "compute/kernels/kernel.h"
#include "fdw/translate/expression_input.h"

/*
 * A call that evaluates the node. The inputs are parts of the node, among them all its Vars; their
 * values come from the expressions in args. A kernel may be set on the result afterwards.
 */
extern Expression *server_call_create(const ExpressionInput *input, const DataType *type,
									  Node *node, List *inputs, List *args);

/* For a node without Vars. It is evaluated once, when a row first needs it. */
extern Expression *constant_create(const ExpressionInput *input, Node *node);

/*
 * The argument's values in another form of the same SQL type. Where the type is not TYPE_DATUM, a
 * vector that does not fit it is passed on as Datums, which only a kernel's caller may be given.
 */
extern Expression *conversion_create(const ExpressionInput *input, const DataType *type, Oid oid,
									 Expression *arg);

/* A DECIMAL whose form is chosen batch by batch; NULL if the scale is too great. */
extern const DataType *varying_decimal(int scale);

/* For conversion_create(): each vector is to have the greatest scale among its numerics. */
extern const DataType any_decimal;

#endif /* PAIMON_SERVER_CALL_H */
