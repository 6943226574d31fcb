/*
 * compile.c
 *	  An aggregation's keys and arguments, in terms of column vectors.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "pgtime.h"
#include "utils/lsyscache.h"

#include "bridge/convert/numeric.h"
#include "fdw/translate/compile.h"

typedef struct Compiler
{
	const ConditionContext *context;
	List *sources; /* what has been compiled so far, */
	List *results; /* and to what */
} Compiler;

static LaneExpression *compile(Compiler *compiler, Node *node);

/* The type of a computed number; NULL if it is no number that we compute. */
static const DataType *
number_type(Oid oid, int scale)
{
	DataType *decimal;

	switch (oid)
	{
		case INT2OID:
			return type_scalar(TYPE_SMALLINT);
		case INT4OID:
			return type_scalar(TYPE_INT);
		case INT8OID:
			return type_scalar(TYPE_BIGINT);
		case FLOAT4OID:
			return type_scalar(TYPE_FLOAT);
		case FLOAT8OID:
			return type_scalar(TYPE_DOUBLE);
		case NUMERICOID:
			decimal = type_decimal(MAX_DECIMAL_PRECISION, 0);
			decimal->scale = scale;
			return scale <= MAX_DECIMAL_PRECISION ? decimal : NULL;
		default:
			return NULL;
	}
}

static LaneExpression *
make_expression(LaneOperation operation, const DataType *type, LaneExpression *left,
				LaneExpression *right)
{
	LaneExpression *expression = type ? mem_new(LaneExpression) : NULL;

	if (expression)
		*expression =
			(LaneExpression){.operation = operation, .type = type, .left = left, .right = right};
	return expression;
}

static LaneExpression *
compile_column(const Compiler *compiler, const Var *var)
{
	const Binding *binding = compiler->context->binding;
	int column = binding->column_of[var->varattno];

	if (!datum_converter_is_faithful(binding->columns[column].converter))
		return NULL;

	LaneExpression *expression =
		make_expression(OPERATION_COLUMN, binding->row_type->fields[column].type, NULL, NULL);

	expression->column = column;
	return expression;
}

static bool
number_of(Oid oid, Datum datum, Value *value, int *scale)
{
	NumericParts parts;

	switch (oid)
	{
		case INT2OID:
			*value = value_of_integer(DatumGetInt16(datum));
			return true;
		case INT4OID:
			*value = value_of_integer(DatumGetInt32(datum));
			return true;
		case INT8OID:
			*value = value_of_integer(DatumGetInt64(datum));
			return true;
		case FLOAT4OID:
		case FLOAT8OID:
			*value =
				value_of_real(oid == FLOAT4OID ? DatumGetFloat4(datum) : DatumGetFloat8(datum));
			return true;
		default:
			value->is_null = false;
			if (oid != NUMERICOID || !numeric_parts(datum, &parts))
				return false;
			*scale = parts.scale;
			return numeric_unscaled(&parts, &value->integer);
	}
}

static LaneExpression *
compile_constant(const Compiler *compiler, Node *node)
{
	NullableDatum datum = {.isnull = true};
	Value value = NULL_VALUE;
	int scale = 0;

	if (operand_evaluate(compiler->context, node, &datum) && !datum.isnull &&
		!number_of(exprType(node), datum.value, &value, &scale))
		return NULL;

	LaneExpression *expression =
		make_expression(OPERATION_CONSTANT, number_type(exprType(node), scale), NULL, NULL);

	if (expression)
		expression->constant = value;
	return expression;
}

static LaneExpression *
compile_number(Compiler *compiler, Node *node)
{
	return number_type(exprType(node), 0) ? compile(compiler, node) : NULL;
}

static LaneExpression *
compile_operator(Compiler *compiler, const OpExpr *node)
{
	static const char symbols[] = "+-*/%"; /* in the order of the operations */
	const char *name = node->opno < FirstGenbkiObjectId ? get_opname(node->opno) : "";
	const char *symbol = strlen(name) == 1 ? strchr(symbols, name[0]) : NULL;
	LaneExpression *right = symbol ? compile_number(compiler, llast(node->args)) : NULL;
	LaneExpression *left = right ? compile_number(compiler, linitial(node->args)) : NULL;

	if (!left)
		return NULL;

	LaneOperation operation = OPERATION_ADD + (symbol - symbols);

	/* A sign is a factor of one; subtracting from zero would lose -0. */
	if (list_length(node->args) == 1)
	{
		int factor = operation == OPERATION_SUBTRACT ? -1 : 1;

		left = make_expression(OPERATION_CONSTANT, number_type(node->opresulttype, 0), NULL, NULL);
		left->constant =
			type_is_floating(left->type) ? value_of_real(factor) : value_of_integer(factor);
		operation = OPERATION_MULTIPLY;
	}

	/* The scale of a numeric quotient depends on the values. */
	if (node->opresulttype == NUMERICOID && operation >= OPERATION_DIVIDE)
		return NULL;

	int scale = operation == OPERATION_MULTIPLY ? left->type->scale + right->type->scale
												: Max(left->type->scale, right->type->scale);

	return make_expression(operation, number_type(node->opresulttype, scale), left, right);
}

static LaneExpression *
compile_cast(Compiler *compiler, const FuncExpr *node)
{
	bool is_cast =
		node->funcformat == COERCE_IMPLICIT_CAST || node->funcformat == COERCE_EXPLICIT_CAST;

	if (!is_cast || node->funcid >= FirstGenbkiObjectId || list_length(node->args) != 1)
		return NULL;

	LaneExpression *source = compile_number(compiler, linitial(node->args));

	/* Other casts round, each in its own way. */
	if (!source || node->funcresulttype == FLOAT4OID ||
		(!type_is_integer(source->type) && node->funcresulttype != FLOAT8OID))
		return NULL;
	return make_expression(OPERATION_CONVERT, number_type(node->funcresulttype, 0), source, NULL);
}

static LaneExpression *
compile(Compiler *compiler, Node *node)
{
	LaneExpression *expression = NULL;
	ListCell *source;
	ListCell *result;

	check_stack_depth();
	forboth (source, compiler->sources, result, compiler->results)
	{
		if (equal(lfirst(source), node))
			return lfirst(result);
	}

	if (IsA(node, Var))
		expression = compile_column(compiler, (Var *) node);
	else if (IsA(node, RelabelType))
		expression = compile(compiler, (Node *) ((RelabelType *) node)->arg);
	else if (!contain_var_clause(node))
		expression = compile_constant(compiler, node);
	else if (IsA(node, OpExpr))
		expression = compile_operator(compiler, (OpExpr *) node);
	else if (IsA(node, FuncExpr))
		expression = compile_cast(compiler, (FuncExpr *) node);
	compiler->sources = lappend(compiler->sources, node);
	compiler->results = lappend(compiler->results, expression);
	return expression;
}

static bool
compile_key(Compiler *compiler, Node *node, int period, GroupKey *key)
{
	const LaneExpression *column = compile(compiler, node);

	if (!column || type_is_nested(column->type))
		return false;
	*key = (GroupKey){.column = column->column, .type = column->type, .period = period};
	if (period > 0 && column->type->kind == TYPE_TIMESTAMP_LTZ)
		key->zone.rules = (const ZoneRules *) session_timezone;
	return true;
}

static bool
compile_aggregate(Compiler *compiler, const Aggref *call, Aggregate *aggregate)
{
	Node *argument = (Node *) aggregate_argument(call);
	AggregateFunction function;

	if (!aggregate_function_of(call, &function))
		return false;
	aggregate->kind = function.kind;
	aggregate->input = argument ? compile(compiler, argument) : NULL;
	aggregate->rounds_to_float = function.kind == AGGREGATE_SUM && function.form == STATE_VALUE &&
								 function.input_type == FLOAT4OID;
	return !argument || aggregate->input;
}

const CompiledAggregation *
aggregation_compile(const ConditionContext *context, List *outputs, List *periods)
{
	Compiler compiler = {context, NIL, NIL};
	CompiledAggregation *compiled = mem_new(CompiledAggregation);
	ListCell *cell;

	foreach (cell, outputs)
	{
		int index = foreach_current_index(cell);
		bool done =
			index < list_length(periods)
				? compile_key(&compiler, lfirst(cell), list_nth_int(periods, index),
							  array_push(compiled->keys, compiled->nkeys))
				: compile_aggregate(&compiler, lfirst(cell),
									array_push(compiled->aggregates, compiled->naggregates));

		if (!done)
			return NULL;
	}
	return compiled;
}
