/*
 * compiler.c
 *	  SQL's expressions as expressions on batches.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"

#include "base/compat.h"
#include "bridge/convert/datum_vector.h"
#include "bridge/convert/type_map.h"
#include "bridge/settings.h"
#include "compute/kernels/memo.h"
#include "fdw/translate/compiler.h"
#include "fdw/translate/json_path.h"
#include "fdw/translate/rewrites.h"
#include "fdw/translate/server_call.h"
#include "fdw/translate/signatures.h"

/* Equal subexpressions are found by a linear search, so only the latest are remembered. */
#define MAX_SHARED 200

struct Compiler
{
	ExpressionInput input;
	List *nodes;	   /* what has been compiled so far, */
	List *expressions; /* and to what */
};

Compiler *
compiler_create(const ExpressionInput *input)
{
	Compiler *compiler = mem_new(Compiler);

	compiler->input = *input;
	return compiler;
}

/* As compile_expression(), except that the type may be any_decimal. */
static Expression *compile(Compiler *compiler, Node *node);

static Expression *
convert_to(Compiler *compiler, Expression *expression, const DataType *type, Oid oid)
{
	Expression *conversion = conversion_create(&compiler->input, type, oid, expression);

	conversion->is_safe = expression->is_safe;
	return conversion;
}

/* Kernels count on integers, floats, booleans and text being in their stored forms. */
static Expression *
in_usual_form(Compiler *compiler, Expression *expression, Oid oid)
{
	if (expression->type->kind != TYPE_DATUM || vector_type_of(oid)->kind == TYPE_DATUM)
		return expression;
	return convert_to(compiler, expression, vector_type_of(oid), oid);
}

static Expression *
compile_column(Compiler *compiler, const Var *var)
{
	const ExpressionInput *input = &compiler->input;
	int position = input->column_of[var->varattno];
	Expression *column = column_create(input->row_type->fields[position].type, position);

	if (!input->binding || datum_converter_is_faithful(input->binding->columns[position].converter))
		return in_usual_form(compiler, column, var->vartype);
	return conversion_create(input, vector_type_of(var->vartype), var->vartype, column);
}

/* For a kernel, which takes numerics as decimals. */
static Expression *
compile_operand(Compiler *compiler, Node *node)
{
	Expression *expression = compile(compiler, node);

	if (exprType(node) != NUMERICOID || expression->type->kind != TYPE_DATUM)
		return expression;

	int32 modifier = exprTypmod(node) - VARHDRSZ;
	const DataType *declared = modifier >= 0 ? varying_decimal(modifier & 0xffff) : NULL;

	return convert_to(compiler, expression, declared ? declared : &any_decimal, NUMERICOID);
}

/* A call of the server, which always evaluates each of the inputs. */
static Expression *
compile_over(Compiler *compiler, Node *node, List *inputs,
			 Expression *(*compile_input)(Compiler *, Node *) )
{
	List *args = NIL;
	ListCell *cell;

	foreach (cell, inputs)
		args = lappend(args, compile_input(compiler, lfirst(cell)));
	return server_call_create(&compiler->input, vector_type_of(exprType(node)), node, inputs, args);
}

static Expression *
compile_for_server(Compiler *compiler, Node *node)
{
	return compile_over(compiler, node, list_concat_unique(NIL, pull_var_clause(node, 0)), compile);
}

/* Constants stay in place, where a function can tell that they are and prepare for them. */
static List *
varying_among(List *args)
{
	List *varying = NIL;
	ListCell *cell;

	foreach (cell, args)
	{
		if (contain_var_clause(lfirst(cell)))
			varying = lappend(varying, lfirst(cell));
	}
	return varying;
}

static Expression *
compile_call(Compiler *compiler, Node *node, const CallSite *site)
{
	const Signature *signature = signature_find(site);
	Expression *call = signature ? compile_over(compiler, node, site->args, compile_operand)
								 : compile_over(compiler, node, varying_among(site->args), compile);

	call->is_strict = site->is_strict;
	if (signature)
		signature_apply(signature, site, call);
	else
		call->memo = memo_create((size_t) work_mem * 1024);
	return call;
}

static Expression *
compile_list_search(Compiler *compiler, ScalarArrayOpExpr *search)
{
	if (contain_var_clause(lsecond(search->args)))
		return compile_over(compiler, (Node *) search, varying_among(search->args), compile);

	Expression *call = compile_over(compiler, (Node *) search, list_make1(linitial(search->args)),
									compile_operand);

	list_search_apply(search, call);
	return call;
}

static Expression *
compile_boolean(Compiler *compiler, const BoolExpr *clause)
{
	int nargs = list_length(clause->args);
	Expression **args = mem_new_array(Expression *, nargs);

	for (int i = 0; i < nargs; i++)
		args[i] = compile(compiler, list_nth(clause->args, i));
	if (clause->boolop == NOT_EXPR)
		return negation_create(args[0]);
	return (clause->boolop == AND_EXPR ? conjunction_create : disjunction_create)(args, nargs);
}

static Expression *
compile_truth_test(Compiler *compiler, const BooleanTest *test)
{
	Expression *arg = compile(compiler, (Node *) test->arg);
	BoolTestType type = test->booltesttype;

	if (type == IS_UNKNOWN || type == IS_NOT_UNKNOWN)
		return null_test_create(arg, type == IS_UNKNOWN);

	Expression *positive = truth_test_create(arg, type == IS_TRUE || type == IS_NOT_TRUE);

	return type == IS_TRUE || type == IS_FALSE ? positive : negation_create(positive);
}

static const Vector *
numerics_as_datums(const Vector *numerics, Rows rows)
{
	Datum *values = mem_new_array(Datum, rows.selection.count);
	bool *nulls = mem_new_array(bool, rows.selection.count);

	vector_to_datums(numerics, rows.selection, values, nulls);
	return vector_from_datums(datum_type_of(NUMERICOID), values, nulls, rows.selection,
							  rows.reader->nrows);
}

/* Whether the values of one type can be copied into a vector of the other. */
static bool
holds_alike(const DataType *a, const DataType *b)
{
	if (a->storage != b->storage || type_is_nested(a))
		return false;
	return a->kind == b->kind || (type_is_integer(a) && type_is_integer(b)) ||
		   (type_is_string(a) && type_is_string(b));
}

static const DataType *
common_type(Oid oid, Expression **results, int count)
{
	const DataType *first = results[0]->type;
	bool is_stored_time = first->kind == TYPE_DATE || type_is_timestamp(first);
	int scale = 0;

	for (int i = 0; i < count; i++)
	{
		if (results[i]->type == &any_decimal)
			return &any_decimal;
		scale = Max(scale, results[i]->type->scale);
		is_stored_time &= type_equal(first, results[i]->type);
	}
	return oid == NUMERICOID ? varying_decimal(scale)
		   : is_stored_time	 ? first
							 : vector_type_of(oid);
}

/* Text that is chosen from one text column is then a dictionary, if that is. */
static Expression *
by_entries_of_column(Compiler *compiler, Node *node, Expression *whole)
{
	List *vars = list_concat_unique(NIL, pull_var_clause(node, 0));
	Expression *column = list_length(vars) == 1 ? compile(compiler, linitial(vars)) : NULL;

	if (!column || column->column < 0 || !type_is_string(column->type))
		return whole;
	return by_entry_create(whole, &column, 1);
}

static Expression *
compile_case(Compiler *compiler, const CaseExpr *choice)
{
	int count = list_length(choice->args);
	Expression **conditions = mem_new_array(Expression *, count);
	Expression **results = mem_new_array(Expression *, count + 1);

	for (int i = 0; i < count; i++)
	{
		const CaseWhen *arm = list_nth(choice->args, i);

		conditions[i] = compile(compiler, (Node *) arm->expr);
		results[i] = compile_operand(compiler, (Node *) arm->result);
	}
	results[count] = compile_operand(compiler, (Node *) choice->defresult);

	const DataType *type = common_type(choice->casetype, results, count + 1);

	for (int i = 0; i <= count; i++)
	{
		if (!type_is_varying(type) && !holds_alike(results[i]->type, type))
			results[i] = convert_to(compiler, results[i], type, choice->casetype);
	}

	Expression *whole = choice_create(type, conditions, results, count, numerics_as_datums);

	return type_is_string(type) ? by_entries_of_column(compiler, (Node *) choice, whole) : whole;
}

static Expression *
compile_relabel(Compiler *compiler, RelabelType *relabel)
{
	Expression *arg = compile(compiler, (Node *) relabel->arg);
	Oid oid = relabel->resulttype;

	if (arg->type->kind == TYPE_DATUM)
		return in_usual_form(compiler, arg, oid);
	if (oid == exprType((Node *) relabel->arg) ||
		(type_is_string(arg->type) && (oid == TEXTOID || oid == VARCHAROID)))
		return arg;
	return compile_over(compiler, (Node *) relabel, list_make1(relabel->arg), compile);
}

/* A number in a ROW, as in (details ->> 'size')::bigint, need not go through text. Else NULL. */
static Expression *
compile_field_cast(Compiler *compiler, const CoerceViaIO *cast)
{
	Oid target = cast->resulttype;
	JsonChain chain;

	if (!json_chain_of((Node *) cast->arg, &chain))
		return NULL;

	Expression *field = row_field_create(chain, compile(compiler, (Node *) chain.root));

	if (!field || !(type_is_integer(field->type) || field->type->kind == TYPE_DECIMAL))
		return NULL;

	Oid own = natural_type(field->type).oid;
	CoerceViaIO *to_own = mem_copy(cast, sizeof(CoerceViaIO));

	if (target == own)
		return field;
	if (target != NUMERICOID && target != FLOAT8OID &&
		!(type_is_integer(field->type) && type_is_integer(vector_type_of(target))))
		return NULL;
	to_own->resulttype = own;
	return compile(compiler, coerce_to_target_type(NULL, (Node *) to_own, own, target, -1,
												   COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1));
}

/* NULL unless the node reaches into a ROW, MAP or VARIANT in a way that needs no jsonb. */
static Expression *
compile_json(Compiler *compiler, Node *node)
{
	JsonChain chain;

	if (IsA(node, CoerceViaIO))
		return compile_field_cast(compiler, (CoerceViaIO *) node);
	return json_chain_of(node, &chain)
			   ? json_chain_create(chain, compile(compiler, (Node *) chain.root))
			   : NULL;
}

static Expression *
compile_varying(Compiler *compiler, Node *node)
{
	Node *rewritten = rewrite_for_kernels(node);
	Expression *json = compile_json(compiler, node);
	const NullTest *null_test = (NullTest *) node;
	CallSite site;

	if (rewritten)
		return compile(compiler, rewritten);
	if (json)
		return json;
	if (call_site_of(node, &site))
		return compile_call(compiler, node, &site);
	if (IsA(node, ScalarArrayOpExpr))
		return compile_list_search(compiler, (ScalarArrayOpExpr *) node);
	if (IsA(node, BoolExpr))
		return compile_boolean(compiler, (BoolExpr *) node);
	if (IsA(node, BooleanTest))
		return compile_truth_test(compiler, (BooleanTest *) node);
	if (IsA(node, NullTest) && !null_test->argisrow)
		return null_test_create(compile(compiler, (Node *) null_test->arg),
								null_test->nulltesttype == IS_NULL);
	if (IsA(node, CaseExpr) && !((CaseExpr *) node)->arg)
		return compile_case(compiler, (CaseExpr *) node);
	if (IsA(node, RelabelType))
		return compile_relabel(compiler, (RelabelType *) node);
	if (IsA(node, MinMaxExpr))
		return compile_over(compiler, node, varying_among(((MinMaxExpr *) node)->args), compile);
	return compile_for_server(compiler, node);
}

static Expression *
compile(Compiler *compiler, Node *node)
{
	Expression *expression;
	ListCell *cell;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	foreach (cell, compiler->nodes)
	{
		if (equal(lfirst(cell), node))
			return list_nth(compiler->expressions, foreach_current_index(cell));
	}

	if (IsA(node, Var))
		expression = compile_column(compiler, (Var *) node);
	else if (!contain_var_clause(node))
		expression = constant_create(&compiler->input, node);
	else if (enable_batch_expressions)
		expression = compile_varying(compiler, node);
	else
		expression = compile_for_server(compiler, node);

	if (list_length(compiler->nodes) == MAX_SHARED)
	{
		compiler->nodes = list_delete_first(compiler->nodes);
		compiler->expressions = list_delete_first(compiler->expressions);
	}
	compiler->nodes = lappend(compiler->nodes, node);
	compiler->expressions = lappend(compiler->expressions, expression);
	return expression;
}

Expression *
compile_expression(Compiler *compiler, Expr *source)
{
	Expression *expression = compile(compiler, (Node *) source);

	if (expression->type != &any_decimal)
		return expression;
	return convert_to(compiler, expression, datum_type_of(NUMERICOID), NUMERICOID);
}

Expression *
compile_as_datums(Compiler *compiler, Expr *source)
{
	Expression *expression = compile_expression(compiler, source);
	Oid oid = exprType((Node *) source);

	if (expression->type->kind == TYPE_DATUM)
		return expression;
	return conversion_create(&compiler->input, datum_type_of(oid), oid, expression);
}
