/*
 * predicate_build.c
 *	  Building and rewriting predicates.
 *
 * A predicate is never changed once built, so results share their parts.
 */
#include "base/error.h"
#include "vector/predicate.h"

#include "base/memory.h"
#include "base/sort.h"

static int
compare_literals(const void *a, const void *b, void *type)
{
	return predicate_compare(type, *(const Value *) a, *(const Value *) b);
}

Predicate *
predicate_leaf(PredicateKind kind, int column, const DataType *type, Value *literals, int nliterals)
{
	Predicate *leaf = mem_new(Predicate);

	*leaf = (Predicate){.kind = kind, .column = column, .type = type, .literals = literals};
	sort_stably(literals, nliterals, sizeof(Value), compare_literals, (void *) type);
	for (int i = 0; i < nliterals; i++)
	{
		if (i == 0 || predicate_compare(type, literals[leaf->nliterals - 1], literals[i]) != 0)
			literals[leaf->nliterals++] = literals[i];
	}
	return leaf;
}

const Predicate *
predicate_false(void)
{
	static const Predicate never = {.kind = PREDICATE_OR};

	return &never;
}

static void
adopt(Predicate *parent, const Predicate *child)
{
	if (child->kind != parent->kind)
		*array_push(parent->children, parent->nchildren) = child;
	else
	{
		for (int i = 0; i < child->nchildren; i++)
			*array_push(parent->children, parent->nchildren) = child->children[i];
	}
}

const Predicate *
predicate_combine_all(PredicateKind kind, const Predicate *const *parts, int count)
{
	Predicate *whole = mem_new(Predicate);

	whole->kind = kind;
	for (int i = 0; i < count; i++)
	{
		if (parts[i])
			adopt(whole, parts[i]);
		else if (kind == PREDICATE_OR)
			return NULL;
	}
	if (whole->nchildren == 0 && kind == PREDICATE_AND)
		return NULL;
	return whole->nchildren == 1 ? whole->children[0] : whole;
}

const Predicate *
predicate_combine(PredicateKind kind, const Predicate *a, const Predicate *b)
{
	return predicate_combine_all(kind, (const Predicate *[]){a, b}, 2);
}

const Predicate *
predicate_relocate(const Predicate *predicate, const int *positions)
{
	if (!predicate || (predicate_is_leaf(predicate) && positions[predicate->column] < 0))
		return NULL;

	Predicate *moved = mem_copy(predicate, sizeof(Predicate));

	if (predicate_is_leaf(predicate))
	{
		moved->column = positions[predicate->column];
		return moved;
	}

	check_recursion();
	moved->children = NULL;
	moved->nchildren = 0;
	for (int i = 0; i < predicate->nchildren; i++)
	{
		const Predicate *child = predicate_relocate(predicate->children[i], positions);

		if (child)
			adopt(moved, child);
		else if (predicate->kind == PREDICATE_OR)
			return NULL;
	}
	return moved->kind == PREDICATE_AND && moved->nchildren == 0 ? NULL : moved;
}

static const Predicate *
union_of_lists(const Predicate *alternatives, int column)
{
	const Predicate *list = NULL;
	Value *literals = NULL;
	int count = 0;

	for (int i = 0; i < alternatives->nchildren; i++)
	{
		list = predicate_find_list(alternatives->children[i], column);
		if (!list)
			return NULL;
		for (int j = 0; j < list->nliterals; j++)
			*array_push(literals, count) = list->literals[j];
	}
	return list ? predicate_leaf(PREDICATE_IN, column, list->type, literals, count) : NULL;
}

const Predicate *
predicate_find_list(const Predicate *predicate, int column)
{
	if (!predicate)
		return NULL;
	if (predicate_is_leaf(predicate))
		return predicate->kind == PREDICATE_IN && predicate->column == column ? predicate : NULL;
	check_recursion();
	if (predicate->kind == PREDICATE_OR)
		return union_of_lists(predicate, column);

	for (int i = 0; i < predicate->nchildren; i++)
	{
		const Predicate *list = predicate_find_list(predicate->children[i], column);

		if (list)
			return list;
	}
	return NULL;
}
