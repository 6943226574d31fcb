/*
 * server_call.c
 *	  Expressions on batches that the server's executor evaluates, row by row.
 *
 * The executor's state is not built until a row needs it. So compiling is cheap,
 * and a call whose kernel always succeeds never pays for its fallback.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"

#include "base/compat.h"
#include "bridge/convert/datum_vector.h"
#include "bridge/convert/numeric.h"
#include "fdw/translate/call_site.h"
#include "fdw/translate/server_call.h"
#include "vector/decimal.h"

typedef struct ServerCall
{
	const ExpressionInput *input;
	Node *node;
	List *inputs;

	ExprState *program;		 /* NULL until it is first needed */
	ExprContext econtext;	 /* the input's, but with a scan tuple and row memory of its own */
	FunctionCallInfo direct; /* in place of the program, if that would only call a function */
	NullableDatum **targets; /* for each input, its argument of that call */
	int16 result_length;
	bool result_by_value;
} ServerCall;

typedef struct Conversion
{
	const ExpressionInput *input;
	Oid oid;
} Conversion;

/* An element for each selected row. */
typedef struct Datums
{
	Datum *values;
	bool *nulls;
} Datums;

const DataType any_decimal = {
	.kind = TYPE_DECIMAL,
	.storage = STORAGE_INT128,
	.precision = VARYING_PRECISION,
};

const DataType *
varying_decimal(int scale)
{
	if (scale > MAX_DECIMAL_PRECISION)
		return NULL;

	DataType *type = mem_copy(&any_decimal, sizeof(DataType));

	type->scale = scale;
	return type;
}

static Datums
allocate_datums(int count)
{
	return (Datums){mem_alloc(count * sizeof(Datum)), mem_alloc(count * sizeof(bool))};
}

/* A scan's column goes through its binding, which casts it and names it in errors. */
static Datums
datums_of(const ExpressionInput *input, const Expression *source, const Vector *vector, Rows rows)
{
	Datums datums = allocate_datums(rows.selection.count);
	const Binding *binding = input->binding;
	ErrorScope scopes[2];

	if (!binding || source->column < 0)
	{
		vector_to_datums(vector, rows.selection, datums.values, datums.nulls);
		return datums;
	}
	if (rows.reader->origin)
		error_scope_enter(&scopes[0], "Paimon data file", rows.reader->origin);
	else
		error_scope_enter(&scopes[0], "Paimon table", source_label(&binding->source->name));
	error_scope_enter(&scopes[1], "column", binding->row_type->fields[source->column].name);
	datum_converter_convert(binding->columns[source->column].converter, vector, rows.selection,
							datums.values, datums.nulls);
	error_scope_leave(&scopes[0]);
	return datums;
}

static const Vector *
vector_of(const DataType *type, Oid oid, Datums datums, Rows rows)
{
	int nrows = rows.reader->nrows;
	const Vector *vector =
		vector_try_from_datums(type, datums.values, datums.nulls, rows.selection, nrows);

	return vector ? vector
				  : vector_from_datums(datum_type_of(oid), datums.values, datums.nulls,
									   rows.selection, nrows);
}

/* Replaces each input by a Var for its position in the list. */
static Node *
replace_inputs(Node *node, void *inputs)
{
	ListCell *cell;

	if (!node)
		return NULL;
	foreach (cell, (List *) inputs)
	{
		if (lfirst(cell) == node || (IsA(node, Var) && equal(lfirst(cell), node)))
			return (Node *) makeVar(1, (AttrNumber) (foreach_current_index(cell) + 1),
									exprType(node), exprTypmod(node), exprCollation(node), 0);
	}
	return expression_tree_mutator(node, replace_inputs, inputs);
}

/* Sets up a direct call if the node calls a function with just the inputs and constants. */
static void
prepare_direct_call(ServerCall *server, Node *node)
{
	bool is_function = IsA(node, FuncExpr);

	if (!is_function && !IsA(node, OpExpr))
		return;

	List *args = is_function ? ((FuncExpr *) node)->args : ((OpExpr *) node)->args;
	Oid function = is_function ? ((FuncExpr *) node)->funcid : ((OpExpr *) node)->opfuncid;
	FunctionCallInfo direct = mem_alloc_zero(SizeForFunctionCallInfo(list_length(args)));
	FmgrInfo *info = mem_new(FmgrInfo);
	int ninputs = 0;

	/* Others' functions may be counted in the server's statistics, which the executor sees to. */
	if (!is_built_in(function))
		return;
	server->targets = mem_new_array(NullableDatum *, list_length(server->inputs));
	for (int i = 0; i < list_length(args); i++)
	{
		const Const *constant = list_nth(args, i);
		const Var *input = list_nth(args, i);

		if (IsA(constant, Const))
			direct->args[i] = (NullableDatum){constant->constvalue, constant->constisnull};
		else if (IsA(input, Var) && input->varattno == ninputs + 1)
			server->targets[ninputs++] = &direct->args[i];
		else
			return;
		if (direct->args[i].isnull)
			return;
	}
	fmgr_info(function, info);
	fmgr_info_set_expr(node, info);
	InitFunctionCallInfoData(*direct, info, list_length(args), exprInputCollation(node), NULL,
							 NULL);
	server->direct = info->fn_strict ? direct : NULL;
}

static void
prepare_program(ServerCall *server, Arena *arena)
{
	Arena *caller = arena_switch(arena);
	Node *node = replace_inputs(server->node, server->inputs);
	const DataType *result = datum_type_of(exprType(node));

	server->result_length = (int16) result->precision;
	server->result_by_value = result->storage == STORAGE_INT64;
	server->econtext = *server->input->econtext;
	server->econtext.ecxt_per_tuple_memory = arena_create("paimon expression row");
	server->econtext.ecxt_scantuple = ExecStoreAllNullTuple(
		MakeSingleTupleTableSlot(ExecTypeFromExprList(server->inputs), &TTSOpsVirtual));

	/* With no parent node, so that it is not compiled by the JIT at each rescan. */
	fix_opfuncids(node);
	server->program = ExecInitExpr((Expr *) node, NULL);
	prepare_direct_call(server, node);
	arena_switch(caller);
}

/* Evaluates the node for the row in the scan tuple. The result is in the current arena. */
static inline Datum
run_program(ServerCall *server, bool *is_null)
{
	Datum result = ExecEvalExprSwitchContext(server->program, &server->econtext, is_null);

	if (!server->result_by_value && !*is_null)
		result = datumCopy(result, false, server->result_length);
	ResetExprContext(&server->econtext);
	return result;
}

/* The function is strict. */
static void
call_directly(const Expression *call, const Datums *args, Datums results, int count)
{
	ServerCall *server = call->fallback_state;
	FunctionCallInfo direct = server->direct;
	Arena *scratch = server->econtext.ecxt_per_tuple_memory;
	Arena *caller = arena_switch(scratch);

	for (int i = 0; i < count; i++)
	{
		bool has_null = false;

		CHECK_FOR_INTERRUPTS();
		for (int arg = 0; arg < call->nargs; arg++)
		{
			int index = call->args[arg]->is_constant ? 0 : i;

			server->targets[arg]->value = args[arg].values[index];
			has_null |= args[arg].nulls[index];
		}
		direct->isnull = has_null;
		results.values[i] = has_null ? (Datum) 0 : FunctionCallInvoke(direct);
		results.nulls[i] = direct->isnull;
		if (!server->result_by_value && !results.nulls[i])
		{
			arena_switch(caller);
			results.values[i] = datumCopy(results.values[i], false, server->result_length);
			arena_switch(scratch);
		}
		if (!scratch->isReset)
			arena_reset(scratch);
	}
	arena_switch(caller);
}

static void
run_for_each_row(const Expression *call, const Datums *args, Datums results, int count)
{
	ServerCall *server = call->fallback_state;
	TupleTableSlot *slot = server->econtext.ecxt_scantuple;

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int arg = 0; arg < call->nargs; arg++)
		{
			int index = call->args[arg]->is_constant ? 0 : i;

			slot->tts_values[arg] = args[arg].values[index];
			slot->tts_isnull[arg] = args[arg].nulls[index];
		}
		results.values[i] = run_program(server, &results.nulls[i]);
	}
}

static const Vector *
call_server(Expression *call, const Vector *const *vectors, Rows rows)
{
	ServerCall *server = call->fallback_state;
	Datums *args = mem_new_array(Datums, call->nargs);
	Datums results = allocate_datums(rows.selection.count);

	if (!server->program)
		prepare_program(server, call->arena);
	for (int arg = 0; arg < call->nargs; arg++)
	{
		Rows needed = call->args[arg]->is_constant
						  ? rows_narrowed(rows, (Selection){rows.selection.rows, 1})
						  : rows;

		args[arg] = datums_of(server->input, call->args[arg], vectors[arg], needed);
	}
	(server->direct ? call_directly : run_for_each_row)(call, args, results, rows.selection.count);
	return vector_of(call->type, exprType(server->node), results, rows);
}

Expression *
server_call_create(const ExpressionInput *input, const DataType *type, Node *node, List *inputs,
				   List *args)
{
	Expression *call = expression_create(type, call_evaluate, list_length(args));
	ServerCall *server = mem_new(ServerCall);

	*server = (ServerCall){.input = input, .node = node, .inputs = inputs};
	for (int i = 0; i < call->nargs; i++)
		call->args[i] = list_nth(args, i);
	call->fallback = call_server;
	call->fallback_state = server;
	call->is_costly = true;
	return call;
}

/* The greatest scale among the numerics, or as near to it as a DECIMAL can have. */
static int
greatest_scale(Datums numerics, int count)
{
	NumericParts parts;
	int scale = 0;

	for (int i = 0; i < count; i++)
	{
		if (!numerics.nulls[i] && numeric_parts(numerics.values[i], &parts))
			scale = Max(scale, parts.scale);
	}
	return Min(scale, MAX_DECIMAL_PRECISION);
}

/* Keeps the constant's value, as a vector that is good for any batch. */
static const Vector *
keep_constant(Expression *constant, const Vector *vector, int row)
{
	Arena *caller = arena_switch(constant->arena);
	const DataType *type = mem_copy(vector->type, sizeof(DataType));
	Vector *kept = vector_constant(type, value_copy(type, vector_get(vector, row)));

	if (vector->scales)
		kept->scales = memset(mem_alloc(BATCH_ROWS), vector->scales[row], BATCH_ROWS);
	arena_switch(caller);
	return constant->state = kept;
}

/* The value of the expression's fallback for any one row. */
static const Vector *
evaluate_constant(Expression *constant, Rows rows)
{
	if (constant->state)
		return constant->state;

	Rows first = rows_narrowed(rows, (Selection){rows.selection.rows, 1});

	return keep_constant(constant, call_evaluate(constant, first),
						 selection_row(rows.selection, 0));
}

/* The stored form of a literal if it has one, which its type alone cannot promise. */
static const DataType *
literal_type(const Const *literal)
{
	Datums datums = {unconstify(Datum *, &literal->constvalue),
					 unconstify(bool *, &literal->constisnull)};
	const DataType *type;

	switch (literal->consttype)
	{
		case NUMERICOID:
			type = varying_decimal(greatest_scale(datums, 1));
			break;
		case DATEOID:
			type = type_scalar(TYPE_DATE);
			break;
		case TIMESTAMPOID:
			type = type_sized(TYPE_TIMESTAMP, 6);
			break;
		case TIMESTAMPTZOID:
			type = type_sized(TYPE_TIMESTAMP_LTZ, 6);
			break;
		default:
			return vector_type_of(literal->consttype);
	}

	const Vector *stored =
		vector_try_from_datums(type, datums.values, datums.nulls, (Selection){NULL, 1}, 1);

	return stored ? stored->type : datum_type_of(literal->consttype);
}

Expression *
constant_create(const ExpressionInput *input, Node *node)
{
	Const *literal = IsA(node, Const) ? (Const *) node : NULL;
	const DataType *type = literal ? literal_type(literal) : vector_type_of(exprType(node));
	Expression *constant = server_call_create(input, type, node, NIL, NIL);

	constant->evaluate = evaluate_constant;
	constant->is_constant = true;
	constant->is_safe = literal != NULL;
	if (literal)
		keep_constant(constant,
					  vector_try_from_datums(type, &literal->constvalue, &literal->constisnull,
											 (Selection){NULL, 1}, 1),
					  0);
	return constant;
}

static const Vector *
convert(Expression *call, const Vector *const *args, Rows rows)
{
	const Conversion *conversion = call->fallback_state;
	Datums datums = datums_of(conversion->input, call->args[0], args[0], rows);
	const DataType *type = call->type;

	if (type == &any_decimal)
		type = varying_decimal(greatest_scale(datums, rows.selection.count));
	return vector_of(type, conversion->oid, datums, rows);
}

Expression *
conversion_create(const ExpressionInput *input, const DataType *type, Oid oid, Expression *arg)
{
	Expression *call =
		expression_create(type, arg->is_constant ? evaluate_constant : call_evaluate, 1);
	Conversion *conversion = mem_new(Conversion);

	*conversion = (Conversion){input, oid};
	call->args[0] = arg;
	call->is_constant = arg->is_constant;
	call->fallback = convert;
	call->fallback_state = conversion;

	/* Not strict, since a domain may forbid NULLs. Dates and times may not fit their type. */
	call->is_costly =
		arg->type->storage >= STORAGE_BYTES && type->kind != TYPE_DATE && !type_is_timestamp(type);
	return call;
}
