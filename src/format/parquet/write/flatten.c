/*
 * flatten.c
 *	  Taking a field's values apart into Parquet's columns and levels.
 *
 * A whole batch goes down the layout together.  An entry that ends at some
 * node, as a NULL or an empty list, passes on unchanged to every column below.
 */
#include "format/parquet/write/flatten.h"

#include "base/bounds.h"
#include "base/error.h"

static Entries
end_at_nulls(const LayoutNode *node, const Vector *vector, Entries entries)
{
	int32_t *rows = mem_alloc(entries.count * sizeof(int32_t));
	uint8_t *definitions = mem_alloc(entries.count);

	for (int i = 0; i < entries.count; i++)
	{
		int32_t row = entries.rows[i];
		bool is_null = row != NO_VALUE && vector->nulls[row];

		if (UNLIKELY(node->repetition == REPETITION_REQUIRED && is_null))
			writer_fail_null(node->name);
		rows[i] = is_null ? NO_VALUE : row;
		definitions[i] = row == NO_VALUE ? entries.definitions[i] : node->definition_level - 1;
	}
	return (Entries){entries.count, rows, definitions, entries.repetitions};
}

static ListSpan
span_of(const Vector *list, int32_t row)
{
	return row == NO_VALUE ? (ListSpan){0} : VECTOR_AT(ListSpan, list, row);
}

/* An entry for each element, and one for each list that has none. */
static Entries
expand_lists(const LayoutNode *node, const Vector *list, Entries entries)
{
	int64_t total = 0;

	for (int i = 0; i < entries.count; i++)
		total += GREATER(span_of(list, entries.rows[i]).count, 1);
	if (total > 2 * (int64_t) MAX_BATCH_ELEMENTS)
		fail(FAIL_LIMIT, "a batch of rows holds too many nested values in field \"%s\"",
			 node->name);

	int32_t *rows = mem_alloc(total * sizeof(int32_t));
	uint8_t *definitions = mem_alloc_zero(total);
	uint8_t *repetitions = memset(mem_alloc(total), node->repetition_level + 1, total);
	int count = 0;

	for (int i = 0; i < entries.count; i++)
	{
		ListSpan span = span_of(list, entries.rows[i]);

		repetitions[count] = entries.repetitions ? entries.repetitions[i] : 0;
		if (span.count == 0)
		{
			definitions[count] =
				entries.rows[i] == NO_VALUE ? entries.definitions[i] : node->definition_level;
			rows[count++] = NO_VALUE;
		}
		for (int k = 0; k < span.count; k++)
			rows[count++] = span.start + k;
	}
	return (Entries){count, rows, definitions, repetitions};
}

void
flatten_into(ChunkWriter *const *chunks, const LayoutNode *node, const Vector *vector,
			 Entries entries)
{
	if (vector->nulls)
		entries = end_at_nulls(node, vector, entries);

	if (node->type->storage == STORAGE_LIST)
	{
		const LayoutNode *repeated = node->children;

		flatten_into(chunks, repeated->type ? repeated : repeated->children, vector->children[0],
					 expand_lists(node, vector, entries));
	}
	else if (node->type->storage == STORAGE_STRUCT)
	{
		for (int i = 0; i < node->nchildren; i++)
			flatten_into(chunks, &node->children[i], vector->children[i], entries);
	}
	else
		chunk_append(chunks[node->column], vector, entries);
}
