/*
 * prune.c
 *	  What manifests tell about a split's rows without reading them.
 */
#include "table/read/prune.h"

#include "base/sort.h"
#include "scan/evolution.h"
#include "scan/system_fields.h"
#include "spec/binary_row.h"
#include "spec/bucket.h"
#include "spec/file_bounds.h"
#include "spec/file_index.h"
#include "table/live_files.h"
#include "table/read/slices.h"

/* More bucket keys than this would hit every bucket anyway. */
#define MAX_BUCKET_KEYS 1024

typedef struct FileSubject
{
	const BranchScan *scan;
	const DataFile *file;
} FileSubject;

typedef struct SplitSubject
{
	const BranchScan *scan;
	const Split *split;
} SplitSubject;

struct BucketTest
{
	const BranchScan *scan;
	const BucketFunction *function;
	Value *keys; /* nkeys rows, one after another */
	int nkeys;
	int total_buckets; /* for which the buckets were computed */
	int *buckets;
};

/* Where a column of the file's schema is in its value statistics, or -1. */
static int
value_stats_position(const DataFile *file, const DataType *row_type, int position)
{
	const StringList *names =
		file->value_stats_columns ? file->value_stats_columns : file->written_columns;

	if (names)
		return string_list_find(*names, row_type->fields[position].name);

	/* A slice may leave out columns without naming those that it has. */
	bool complete = binary_row_stated_arity(file->value_stats.min_values) == row_type->nfields;

	return complete ? position : -1;
}

static ColumnStats
value_stats(const BranchScan *scan, const DataFile *file, const Field *field)
{
	const DataType *row_type = version_schema(scan->request.version, file->schema_id)->row_type;
	int position = type_find_field_id(row_type, field->id);

	if (position < 0)
		return column_stats_of_constant(NULL_VALUE, file->row_count);

	const DataType *type = row_type->fields[position].type;

	position = value_stats_position(file, row_type, position);
	if (position < 0 || !evolution_keeps_values(type, field->type))
		return UNKNOWN_STATS;

	ColumnStats stats = stored_stats_get(&file->value_stats, position, type, file->row_count);

	/* These come from ORC's footer, in the writer's zone or with padding that reads drop. */
	if ((type_is_timestamp(type) || type->kind == TYPE_CHAR) &&
		string_ends_with(file->name, ".orc"))
		stats.min = stats.max = NULL_VALUE;
	return stats;
}

static ColumnStats
file_stats(void *arg, int column)
{
	const FileSubject *subject = arg;
	const DataFile *file = subject->file;
	const TableSchema *schema = subject->scan->request.version->schema;
	const Field *field = &subject->scan->request.row_type->fields[column];
	int position = type_find_field_id(schema->partition_type, field->id);

	if (position >= 0)
		return column_stats_of_constant(binary_row_get(file->partition, position, field->type),
										file->row_count);
	if (field_is_system(field))
		return UNKNOWN_STATS;

	ColumnStats stats = value_stats(subject->scan, file, field);

	/* The first key column is bounded by the first and last keys, whatever else was kept. */
	if (type_find_field_id(schema->key_type, field->id) == 0 && field->type->kind != TYPE_CHAR)
	{
		stats.min = key_bound_get(file->min_key, 0, field->type);
		stats.max = key_bound_get(file->max_key, 0, field->type);
	}
	return stats;
}

ColumnStats
file_column_stats(const BranchScan *scan, const DataFile *file, int column)
{
	return file_stats(&(FileSubject){scan, file}, column);
}

static bool
index_allows(const BranchScan *scan, const DataFile *file, const Predicate *predicate,
			 InputFile *index)
{
	const DataType *wanted = scan->request.row_type;
	const DataType *written = version_schema(scan->request.version, file->schema_id)->row_type;
	int *positions = type_positions(wanted, written);

	for (int i = 0; i < wanted->nfields; i++)
	{
		if (positions[i] >= 0 &&
			!type_equal(wanted->fields[i].type, written->fields[positions[i]].type))
			positions[i] = -1;
	}
	predicate = predicate_relocate(predicate, positions);
	return !predicate || file_index_may_match(index, written, predicate);
}

bool
file_may_match(const BranchScan *scan, const DataFile *file, const Predicate *predicate)
{
	FileSubject subject = {scan, file};

	if (!predicate_may_match(predicate, file_stats, &subject))
		return false;
	return !predicate || file->embedded_index.length == 0 ||
		   index_allows(scan, file, predicate, file_of_bytes(file->name, file->embedded_index));
}

bool
file_index_allows(const BranchScan *scan, const DataFile *file, const Predicate *predicate)
{
	const TableVersion *version = scan->request.version;

	for (int i = 0; predicate && i < file->extra_files.count; i++)
	{
		const char *name = file->extra_files.items[i];

		/* Only Java and we write indexes, so the directory has Java's spelling. */
		if (string_ends_with(name, ".index"))
			return index_allows(scan, file, predicate,
								table_file_open(version, file,
												data_file_locations(version, file, name).items[0],
												UNKNOWN_SIZE));
	}
	return true;
}

static ColumnStats
slices_stats(void *arg, int column)
{
	const SplitSubject *subject = arg;
	const ScanRequest *request = &subject->scan->request;
	const Field *field = &request->row_type->fields[column];
	const SplitFile *source = slices_whole_column(request->version, subject->split, field);
	FileSubject newest = {subject->scan, source ? source->file : NULL};

	return source ? file_stats(&newest, column) : UNKNOWN_STATS;
}

bool
split_may_match(const BranchScan *scan, const Split *split)
{
	const Predicate *predicate = scan->skip.predicate;
	SplitSubject subject = {scan, split};

	if (split->kind == SPLIT_SLICES)
		return predicate_may_match(predicate, slices_stats, &subject);

	/* A row that is built from several records may match though none of them does. */
	if (split->kind == SPLIT_MERGE && scan->rules.engine >= ENGINE_PARTIAL_UPDATE)
		predicate = scan->key_skip.predicate;
	for (int i = 0; i < split->nfiles; i++)
	{
		if (file_may_match(scan, split->files[i].file, predicate))
			return true;
	}
	return false;
}

/* The value in a split that sorts first, as far as manifests tell; NULL if it may be any. */
static Value
leading_bound(const BranchScan *scan, const Split *split, int column, bool descending,
			  bool nulls_first)
{
	const DataType *type = scan->request.row_type->fields[column].type;
	Value leading = NULL_VALUE;

	for (int i = 0; i < split->nfiles; i++)
	{
		ColumnStats stats = split->kind == SPLIT_SLICES
								? slices_stats(&(SplitSubject){scan, split}, column)
								: file_stats(&(FileSubject){scan, split->files[i].file}, column);
		Value bound = descending ? stats.max : stats.min;

		check_interrupts();
		if (bound.is_null || (nulls_first && stats.null_count > 0))
			return NULL_VALUE;
		if (leading.is_null || (value_compare(type, bound, leading) > 0) == descending)
			leading = bound;
	}
	return leading;
}

typedef struct BoundedSplit
{
	Split split;
	Value bound;
} BoundedSplit;

typedef struct BoundOrder
{
	const DataType *type;
	bool descending;
} BoundOrder;

static int
compare_bounds(const void *a, const void *b, void *arg)
{
	const BoundOrder *order = arg;
	Value x = ((const BoundedSplit *) a)->bound;
	Value y = ((const BoundedSplit *) b)->bound;

	/* NULL comes first in either direction. */
	return order->descending && !x.is_null && !y.is_null ? value_compare(order->type, y, x)
														 : value_compare(order->type, x, y);
}

void
table_scan_order_splits(const TableScan *scan, SplitList splits, int column, bool descending,
						bool nulls_first)
{
	BoundOrder order = {scan->branches[0].request.row_type->fields[column].type, descending};

	if (type_is_nested(order.type))
		return;

	BoundedSplit *bounded = mem_new_array(BoundedSplit, splits.count);

	/* Where bounds do not tell, later files are the better guess for the greatest values. */
	for (int i = 0; i < splits.count; i++)
	{
		const Split *split = &splits.items[descending ? splits.count - 1 - i : i];

		bounded[i] = (BoundedSplit){*split, leading_bound(&scan->branches[split->branch], split,
														  column, descending, nulls_first)};
	}
	sort_stably(bounded, splits.count, sizeof(BoundedSplit), compare_bounds, &order);
	for (int i = 0; i < splits.count; i++)
		splits.items[i] = bounded[i].split;
	mem_free(bounded);
}

BucketTest *
bucket_test_create(const BranchScan *scan)
{
	const ScanRequest *request = &scan->request;
	const BucketFunction *function =
		request->predicate ? bucket_function_of(request->version->schema) : NULL;

	if (!function || bucket_key_type(function)->nfields == 0)
		return NULL;

	const DataType *key_type = bucket_key_type(function);
	const int *columns = type_positions(key_type, request->row_type);
	const Predicate **lists = mem_new_array(const Predicate *, key_type->nfields);
	int64_t nkeys = 1;

	for (int i = 0; i < key_type->nfields; i++)
	{
		const DataType *type = key_type->fields[i].type;

		/* The two zeros are equal but hash apart, as do CHARs with and without padding. */
		lists[i] = predicate_find_list(request->predicate, columns[i]);
		if (!lists[i] || type_is_floating(type) || type->kind == TYPE_CHAR)
			return NULL;
		nkeys *= lists[i]->nliterals;
		if (nkeys > MAX_BUCKET_KEYS)
			return NULL;
	}

	BucketTest *test = mem_new(BucketTest);

	*test = (BucketTest){scan,		  function, mem_new_array(Value, nkeys * key_type->nfields),
						 (int) nkeys, 0,		mem_new_array(int, nkeys)};
	for (int key = 0; key < nkeys; key++)
	{
		for (int i = 0, rest = key; i < key_type->nfields; rest /= lists[i++]->nliterals)
			test->keys[key * key_type->nfields + i] =
				lists[i]->literals[rest % lists[i]->nliterals];
	}
	return test;
}

static bool
hashed_alike(const BucketTest *test, const DataFile *file)
{
	const DataType *key_type = bucket_key_type(test->function);
	const DataType *written =
		version_schema(test->scan->request.version, file->schema_id)->row_type;

	for (int i = 0; i < key_type->nfields; i++)
	{
		int position = type_find_field_id(written, key_type->fields[i].id);

		if (position < 0 || !type_equal(key_type->fields[i].type, written->fields[position].type))
			return false;
	}
	return true;
}

bool
bucket_test_allows(BucketTest *test, const DataFile *file)
{
	if (!test || file->total_buckets <= 0 || !hashed_alike(test, file))
		return true;

	if (test->total_buckets != file->total_buckets)
	{
		size_t width = bucket_key_type(test->function)->nfields;

		for (int i = 0; i < test->nkeys; i++)
			test->buckets[i] =
				bucket_of_key(test->function, &test->keys[i * width], file->total_buckets);
		test->total_buckets = file->total_buckets;
	}
	for (int i = 0; i < test->nkeys; i++)
	{
		if (test->buckets[i] == file->bucket)
			return true;
	}

	const TableSchema *schema = test->scan->request.version->schema;

	return file->bucket >= 0 && file_is_misplaced(test->function, schema, file);
}

static int64_t
remaining_rows(const SplitFile *member)
{
	int64_t deleted = member->deletions ? member->deletions->cardinality : 0;

	return deleted < 0 || deleted > member->file->row_count ? UNKNOWN_COUNT
															: member->file->row_count - deleted;
}

int64_t
split_exact_count(const BranchScan *scan, const Split *split)
{
	const SplitFile *member = &split->files[0];
	FileSubject subject = {scan, member->file};

	if (split->kind != SPLIT_FILE ||
		(scan->rules.engine != ENGINE_NONE && member->file->retraction_count != 0) ||
		!predicate_must_match(scan->request.predicate, file_stats, &subject))
		return UNKNOWN_COUNT;
	return remaining_rows(member);
}

ColumnStats
split_exact_stats(const BranchScan *scan, const Split *split, int column)
{
	const SplitFile *member = &split->files[0];
	const Field *field = &scan->request.row_type->fields[column];
	const DataType *type = field->type;
	FileSubject subject = {scan, member->file};
	ColumnStats stats = file_stats(&subject, column);

	if (type_find_field_id(scan->request.version->schema->partition_type, field->id) >= 0)
		return column_stats_of_constant(stats.min, remaining_rows(member));
	if (member->deletions)
		return UNKNOWN_STATS;

	/* Bounds of other types may be truncated, rounded, or blind to NaN. */
	if (!type_is_integer(type) && type->kind != TYPE_DATE && type->kind != TYPE_DECIMAL)
		stats.min = stats.max = NULL_VALUE;
	stats.row_count = member->file->row_count;
	return stats;
}
