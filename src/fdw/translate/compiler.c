/*
 * compiler.c
 *	  SQL's expressions as expressions on batches.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "bridge/convert/datum_vector.h"
#include "bridge/settings.h"
#include "fdw/translate/server_call.h"

/* Equal subexpressions are found by a linear search, so only this many are remembered. */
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

static Expression *
compile_column(Compiler *compiler, const Var *var)
{
	const ExpressionInput *input = &compiler->input;
	int position = input->column_of[var->varattno];
	Expression *column = column_create(input->row_type->fields[position].type, position);

	if (!input->binding || datum_converter_is_faithful(input->binding->columns[position].converter))
		return column;
	return conversion_create(input, vector_type_of(var->vartype), var->vartype, column);
}

static Expression *
compile_for_server(Compiler *compiler, Node *node)
{
	List *inputs = list_concat_unique(NIL, pull_var_clause(node, 0));
	List *args = NIL;
	ListCell *cell;

	foreach (cell, inputs)
		args = lappend(args, compile_expression(compiler, lfirst(cell)));

	Expression *call =
		server_call_create(&compiler->input, vector_type_of(exprType(node)), node, inputs, args);

	call->is_strict = !contain_nonstrict_functions(node);
	return call;
}

Expression *
compile_expression(Compiler *compiler, Expr *source)
{
	Node *node = (Node *) source;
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
	else
		expression = compile_for_server(compiler, node);

	if (list_length(compiler->nodes) < MAX_SHARED)
	{
		compiler->nodes = lappend(compiler->nodes, node);
		compiler->expressions = lappend(compiler->expressions, expression);
	}
	return expression;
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
