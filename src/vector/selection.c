/*
 * selection.c
 *	  Making selections from others.
 */
#include "vector/selection.h"

Selection
selection_marked(Selection selection, const uint8_t *marks, uint8_t mark)
{
	RETURN_ROWS_WHERE(selection, marks[row] == mark);
}

Selection
selection_not_null(Selection selection, const Vector *vector)
{
	return vector->nulls ? selection_marked(selection, vector->nulls, 0) : selection;
}

Selection
selection_without(Selection whole, Selection part)
{
	if (part.count == 0 || part.count == whole.count)
		return part.count == 0 ? whole : NO_ROWS;

	uint8_t marks[BATCH_ROWS] = {0};

	FOR_EACH_ROW(part, marks[row] = 1);
	return selection_marked(whole, marks, 0);
}

bool
selection_contains(Selection whole, Selection part)
{
	if (part.count > whole.count)
		return false;
	if (part.count == 0 || part.rows == whole.rows)
		return true;
	if (!whole.rows)
		return part.rows[part.count - 1] < whole.count;

	int found = 0;

	for (int i = 0; i < whole.count && found < part.count; i++)
		found += whole.rows[i] == selection_row(part, found);
	return found == part.count;
}
