/*
 * field_set.h
 *	  The fields that a reader asks of its source, each once.
 */
#ifndef PAIMON_FIELD_SET_H
#define PAIMON_FIELD_SET_H

#include "base/memory.h"
#include "vector/type.h"

typedef struct FieldSet
{
	Field *fields;
	int count;
} FieldSet;

/* The position of the field with that id, which is added if there is none. */
static inline int
field_set_include(FieldSet *set, Field field)
{
	for (int i = 0; i < set->count; i++)
	{
		if (set->fields[i].id == field.id)
			return i;
	}
	*array_push(set->fields, set->count) = field;
	return set->count - 1;
}

#endif /* PAIMON_FIELD_SET_H */
