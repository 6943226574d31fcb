/*
 * column_profile.c
 *	  Estimates of how a column's values are distributed, made from a sample.
 *
 * The sample is of blocks, and neighbouring rows are often alike. So a value that
 * recurs within one block says nothing about the rest of the table, and estimates
 * rest on the number of blocks in which each value occurs.
 */
#include "table/read/column_profile.h"

#include <math.h>

#include "base/error.h"
#include "base/sort.h"
#include "table/metadata_cache.h"
#include "table/read/column_sample.h"

/* As many as ANALYZE keeps by default. */
#define MAX_COMMON 100
#define MAX_BOUNDS 101

/* A common value is so many times as frequent as the mean, and was seen at least so often. */
#define COMMON_FACTOR 2
#define COMMON_OCCURRENCES 25

/* The sample's rows with one value. */
typedef struct Group
{
	Value value;
	double rows;
	int nblocks;
	bool is_common;
} Group;

typedef struct Summary
{
	const DataType *type;
	ColumnSample sample; /* sorted by value, and then by block */
	Group *groups;		 /* in the same order */
	int ngroups;
	bool is_whole;	   /* the sample is the table */
	bool is_clustered; /* the blocks cover different ranges of values */
} Summary;

static int
order_of_values(const void *a, const void *b, void *type)
{
	const Value *x = &((const SampledValue *) a)->value;
	const Value *y = &((const SampledValue *) b)->value;

	if (((const DataType *) type)->storage <= STORAGE_INT128)
		return THREE_WAY(x->integer, y->integer);
	return predicate_compare(type, *x, *y);
}

static void
group_values(Summary *summary)
{
	const ColumnSample *sample = &summary->sample;
	Group *group = NULL;

	sort_stably(sample->values, sample->count, sizeof(SampledValue), order_of_values,
				(void *) summary->type);
	for (const SampledValue *next = sample->values; next < sample->values + sample->count; next++)
	{
		if (!group || predicate_compare(summary->type, group->value, next->value) != 0)
		{
			group = array_push(summary->groups, summary->ngroups);
			group->value = next->value;
		}
		group->nblocks += group->rows == 0 || next->block != next[-1].block;
		group->rows += next->rows;
	}
}

/* In sorted order, the range of one block of a scattered column holds most of the others'. */
static bool
is_clustered(const ColumnSample *sample)
{
	int *first = mem_new_array(int, sample->nblocks);
	int *last = mem_new_array(int, sample->nblocks);
	double spanned = 0;

	for (int i = sample->count - 1; i >= 0; i--)
		first[sample->values[i].block] = i;
	for (int i = 0; i < sample->count; i++)
		last[sample->values[i].block] = i;
	for (int block = 0; block < sample->nblocks; block++)
		spanned += last[block] - first[block] + 1;
	return sample->nblocks > 1 && spanned < sample->count * (sample->nblocks + 1) / 2.0;
}

/* The values between the least and the greatest, for a type that counts them. */
static double
values_in_range(const Summary *summary)
{
	const ColumnSample *sample = &summary->sample;

	if (summary->type->storage > STORAGE_INT128 || (sample->min.is_null && summary->is_clustered))
		return INFINITY;

	Value min = sample->min.is_null ? sample->values[0].value : sample->min;
	Value max = sample->max.is_null ? sample->values[sample->count - 1].value : sample->max;

	return (double) max.integer - (double) min.integer + 1;
}

/*
 * Chao's estimator for a sample without replacement, from the values that occur in one
 * block and in two. If none is in two, the rest of the table is taken to be as varied.
 */
static double
estimate_distinct(const Summary *summary)
{
	const ColumnSample *sample = &summary->sample;
	double sampled = sample->rows / sample->table_rows;
	double blocks = sample->nblocks;
	double once = 0;
	double twice = 0;

	for (int i = 0; i < summary->ngroups; i++)
	{
		once += summary->groups[i].nblocks == 1;
		twice += summary->groups[i].nblocks == 2;
	}

	/* Each block begins with some value, however long the runs of equal values are. */
	once -= blocks;
	if (summary->is_whole || once <= 0)
		return summary->ngroups;

	double unseen = once * once /
					(2 * twice * blocks / GREATER(blocks - 1, 1) + once * sampled / (1 - sampled));

	return GREATER(LESSER(summary->ngroups + unseen, values_in_range(summary)), summary->ngroups);
}

static int
order_of_frequency(const void *a, const void *b, void *arg)
{
	return THREE_WAY((*(Group *const *) b)->rows, (*(Group *const *) a)->rows);
}

static void
choose_common(const Summary *summary, ColumnProfile *profile)
{
	double mean = summary->sample.rows * (1 - profile->null_share) / profile->distinct;
	bool has_all = profile->distinct <= MAX_COMMON && profile->distinct < summary->ngroups + 1;
	Group **chosen = mem_new_array(Group *, summary->ngroups);
	int count = 0;

	for (Group *group = summary->groups; group < summary->groups + summary->ngroups; group++)
	{
		if (has_all || (group->rows >= GREATER(COMMON_OCCURRENCES, COMMON_FACTOR * mean) &&
						(group->nblocks > 2 || summary->is_whole)))
			chosen[count++] = group;
	}
	sort_stably(chosen, count, sizeof(Group *), order_of_frequency, NULL);
	profile->ncommon = LESSER(count, MAX_COMMON);
	profile->common = mem_new_array(Value, profile->ncommon);
	profile->common_shares = mem_new_array(double, profile->ncommon);
	for (int i = 0; i < profile->ncommon; i++)
	{
		chosen[i]->is_common = true;
		profile->common[i] = chosen[i]->value;
		profile->common_shares[i] = chosen[i]->rows / summary->sample.rows;
	}
}

/* A clustered sample has nothing between its blocks, so it gives only one bound for each. */
static void
choose_bounds(const Summary *summary, ColumnProfile *profile)
{
	const ColumnSample *sample = &summary->sample;
	int most = summary->is_clustered && !summary->is_whole ? sample->nblocks : MAX_BOUNDS;
	int count = LESSER(summary->ngroups - profile->ncommon, most);
	double total = 0;
	double passed = 0;

	if (count < 2)
		return;
	for (int i = 0; i < summary->ngroups; i++)
		total += summary->groups[i].is_common ? 0 : summary->groups[i].rows;
	profile->bounds = mem_new_array(Value, count);
	for (const Group *group = summary->groups; group < summary->groups + summary->ngroups; group++)
	{
		if (group->is_common)
			continue;
		passed += group->rows;
		while (profile->nbounds < count && profile->nbounds * total <= passed * (count - 1))
			profile->bounds[profile->nbounds++] = group->value;
	}
	if (sample->min.is_null || summary->is_whole)
		return;
	if (predicate_compare(summary->type, sample->min, profile->bounds[0]) < 0)
		profile->bounds[0] = sample->min;
	if (predicate_compare(summary->type, sample->max, profile->bounds[profile->nbounds - 1]) > 0)
		profile->bounds[profile->nbounds - 1] = sample->max;
}

static ColumnProfile
profile_column(const ScanRequest *request)
{
	Summary summary = {.type = request->row_type->fields[0].type,
					   .sample = column_sample_take(table_scan_create(request))};
	const ColumnSample *sample = &summary.sample;
	ColumnProfile profile = {.searched_share = 1};
	double not_null = 0;

	if (sample->rows == 0)
		return profile;
	for (int i = 0; i < sample->count; i++)
		not_null += sample->values[i].rows;
	profile.rows = sample->table_rows;
	profile.null_share = 1 - not_null / sample->rows;
	if (sample->count == 0)
		return profile;

	group_values(&summary);
	summary.is_whole = sample->rows >= sample->table_rows;
	summary.is_clustered = is_clustered(sample);
	profile.width = sample->bytes / not_null;
	profile.distinct = estimate_distinct(&summary);
	choose_common(&summary, &profile);
	choose_bounds(&summary, &profile);

	double searched = column_rows_searched(*request, sample->values[sample->count / 2].value,
										   summary.is_clustered);

	profile.searched_share = LESSER(GREATER(searched, 1) / sample->table_rows, 1);
	return profile;
}

static Value *
copy_values(const DataType *type, const Value *values, int count)
{
	Value *copies = mem_new_array(Value, count);

	for (int i = 0; i < count; i++)
		copies[i] = value_copy(type, values[i]);
	return copies;
}

/* A snapshot's number may come round again, but the names of its manifest lists do not. */
static const char *
cache_key(const ScanRequest *request)
{
	const TableVersion *version = request->version;
	const Field *field = request->row_type->fields;

	return string_format("profile %s %d/%d %d %s %s\n%s\n%s", version->snapshot->delta_list.name,
						 request->shard, request->nshards, field->id, type_name(field->type),
						 request->view == VIEW_READ_OPTIMIZED ? "compacted" : "all",
						 version->table->dir.root, version->context.cache_scope);
}

const ColumnProfile *
column_profile_get(const ScanRequest *request)
{
	const DataType *type = request->row_type->fields[0].type;

	if (!request->version->snapshot || type_is_nested(type) || type->kind == TYPE_BLOB)
		return NULL;

	const char *key = cache_key(request);
	const ColumnProfile *cached = metadata_cache_find(key);

	if (!cached)
	{
		Arena *scratch = arena_create("paimon sample");
		Arena *own = arena_create("paimon column profile");
		Arena *caller = arena_switch(scratch);
		ColumnProfile profile = profile_column(request);

		arena_switch(own);
		profile.common = copy_values(type, profile.common, profile.ncommon);
		profile.common_shares = mem_copy(profile.common_shares, profile.ncommon * sizeof(double));
		profile.bounds = copy_values(type, profile.bounds, profile.nbounds);
		cached = mem_copy(&profile, sizeof(profile));
		arena_switch(caller);
		arena_delete(scratch);
		metadata_cache_add(key, cached, own);
	}
	return cached->rows > 0 ? cached : NULL;
}
