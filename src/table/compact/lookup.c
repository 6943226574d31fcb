/*
 * lookup.c
 *	  Choosing the deeper files, and the pages of those, that may hold a new key.
 */
#include "table/compact/lookup.h"

#include "base/bounds.h"
#include "spec/binary_row.h"
#include "table/read/file_reader.h"
#include "table/read/prune.h"

/* More keys than this leave few pages to skip. */
#define MAX_LISTED_KEYS 16384
#define MAX_LISTED_BYTES (8 * MIB)

/* Decoding this many keys costs about as much as opening a file once more. */
#define ROWS_PER_OPENING 16384

static double
row_count_of(DataFileList files)
{
	double count = 0;

	for (int i = 0; i < files.count; i++)
		count += (double) files.items[i]->row_count;
	return count;
}

static bool
is_worth_listing(DataFileList files, DataFileList searched)
{
	double size = 0;

	for (int i = 0; i < files.count; i++)
		size += (double) files.items[i]->size;
	return row_count_of(files) <= MAX_LISTED_KEYS && size <= (double) MAX_LISTED_BYTES &&
		   row_count_of(searched) > (double) files.count * ROWS_PER_OPENING;
}

/* From the manifests: the range of the first key column. */
static const Predicate *
range_of_keys(const Field *key, int column, DataFileList files)
{
	Value *bounds = mem_new_array(Value, 2);

	for (int i = 0; i < files.count; i++)
	{
		Value first = binary_row_get(files.items[i]->min_key, 0, key->type);
		Value last = binary_row_get(files.items[i]->max_key, 0, key->type);

		if (first.is_null || last.is_null)
			return NULL;
		if (i == 0 || value_compare(key->type, first, bounds[0]) < 0)
			bounds[0] = first;
		if (i == 0 || value_compare(key->type, last, bounds[1]) > 0)
			bounds[1] = last;
	}
	return predicate_combine(
		PREDICATE_AND, predicate_leaf(PREDICATE_GREATER_EQUAL, column, key->type, &bounds[0], 1),
		predicate_leaf(PREDICATE_LESS_EQUAL, column, key->type, &bounds[1], 1));
}

typedef struct KeyValues
{
	Value *items;
	int count;
	bool has_null;
} KeyValues;

static void
read_keys(BranchScan *scan, const DataFile *file, KeyValues *columns)
{
	const DataType *key_type = scan->request.version->schema->key_type;
	Arena *scratch = arena_create("paimon wanted keys");
	Arena *caller = arena_switch(scratch);
	SplitFile member = {.file = file};
	FileHandle handle = {.member = &member};
	BatchReader *reader = file_reader_open(scan, &handle, &(FileRequest){.row_type = key_type});

	arena_switch(caller);
	while (batch_next(reader))
	{
		for (int i = 0; i < key_type->nfields; i++)
		{
			for (int row = 0; row < reader->nrows; row++)
			{
				Value value = vector_get(batch_column(reader, i), row);

				columns[i].has_null |= value.is_null;
				*array_push(columns[i].items, columns[i].count) =
					value_copy(key_type->fields[i].type, value);
			}
		}
	}
	arena_delete(scratch);
}

/* Over the scan's row type.  It accepts at least every key of the files, and may be NULL. */
static const Predicate *
wanted_keys_of(BranchScan *scan, DataFileList files, DataFileList searched)
{
	const DataType *key_type = scan->request.version->schema->key_type;
	const int *positions = type_positions(key_type, scan->request.row_type);

	if (!is_worth_listing(files, searched))
		return range_of_keys(&key_type->fields[0], positions[0], files);

	KeyValues *columns = mem_new_array(KeyValues, key_type->nfields);
	const Predicate *predicate = NULL;

	for (int i = 0; i < files.count; i++)
		read_keys(scan, files.items[i], columns);
	for (int i = 0; i < key_type->nfields; i++)
	{
		if (!columns[i].has_null && columns[i].count > 0)
			predicate = predicate_combine(PREDICATE_AND, predicate,
										  predicate_leaf(PREDICATE_IN, positions[i],
														 key_type->fields[i].type, columns[i].items,
														 columns[i].count));
	}
	return predicate;
}

void
consult_deeper_files(const CompactionRules *rules, DataFileList new_files, DataFileList deeper,
					 OrderedMergeRequest *request)
{
	DataFileList candidates = {0};

	request->wanted_keys = wanted_keys_of(request->scan, new_files, deeper);
	for (int i = 0; i < deeper.count; i++)
	{
		check_interrupts();
		if (file_may_match(request->scan, deeper.items[i], request->wanted_keys))
			*array_push(candidates.items, candidates.count) = deeper.items[i];
	}
	request->consulted = sections_of(rules, candidates);
}
