/*
 * text_check.c
 *	  Checking a scan's strings while it is still known which file and column they are from.
 */
#include "postgres.h"

#include "fdw/exec/text_check.h"

/* A larger dictionary may have more entries than there are selected rows to check. */
#define MAX_CHECKED_ENTRIES 65536

static bool
entries_are_valid(const Vector *vector)
{
	for (int code = 0; code < vector->dictionary_size; code++)
	{
		check_interrupts_at(code);
		if (!text_fits_server(((const Bytes *) vector->values)[code]))
			return false;
	}
	return true;
}

void
text_check_column(TextCheck *check, const Binding *binding, BatchReader *reader, int column)
{
	const Vector *vector = batch_column(reader, column);

	if (vector->codes && vector->dictionary_id != check->dictionary_id)
		*check = (TextCheck){vector->dictionary_id,
							 vector->dictionary_size <= MAX_CHECKED_ENTRIES &&
								 !(vector->nulls && vector->dictionary_size == 1) &&
								 entries_are_valid(vector)};
	if (vector->codes && check->dictionary_is_valid)
		return;
	for (int i = 0; i < reader->selection.count; i++)
	{
		int row = selection_row(reader->selection, i);

		if (!vector_is_null(vector, row))
			binding_check_text(binding, reader->origin, column, VECTOR_AT(Bytes, vector, row));
	}
}
