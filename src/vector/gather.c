/*
 * gather.c
 *	  Making one vector out of rows of several.
 */
#include "vector/gather.h"

/* Inlined for each width, so that the copy becomes a single move. */
static ALWAYS_INLINE void
gather_slots(Vector *result, size_t width, const Vector *const *sources, const RowOrigin *origins,
			 Selection selection)
{
	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);
		const Vector *source = sources[origins[row].source];
		size_t slot = vector_slot(source, origins[row].row);

		if (UNLIKELY(vector_is_null(source, origins[row].row)))
			vector_set_null(result, row);
		else
			memcpy((char *) result->values + row * width,
				   (const char *) source->values + slot * width, width);
	}
}

static void
gather_nested(Vector *result, const Vector *const *sources, const RowOrigin *origins, int nrows,
			  Selection selection)
{
	for (int i = 0; i < selection.count; i++)
	{
		int row = selection_row(selection, i);

		vector_pad(result, row);
		vector_append_row(result, sources[origins[row].source], origins[row].row);
	}
	vector_pad(result, nrows);
}

Vector *
vector_gather(const DataType *type, const Vector *const *sources, const RowOrigin *origins,
			  int nrows, Selection selection)
{
	Vector *result = vector_create(type, nrows);

	if (type_is_nested(type))
	{
		gather_nested(result, sources, origins, nrows, selection);
		return result;
	}

	vector_extend(result, nrows);
	switch (storage_width(type->storage))
	{
		case 1:
			gather_slots(result, 1, sources, origins, selection);
			break;
		case 4:
			gather_slots(result, 4, sources, origins, selection);
			break;
		case 8:
			gather_slots(result, 8, sources, origins, selection);
			break;
		default:
			gather_slots(result, 16, sources, origins, selection);
			break;
	}
	return result;
}
