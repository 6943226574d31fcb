/*
 * statistics.c
 *	  Column statistics for tables that ANALYZE has not seen.
 *
 * When the planner asks about a column, it gets a pg_statistic row that is made
 * up from the column's profile. Taking a profile reads a sample, so that is done
 * only for the queries whose plans depend on it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/selfuncs.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "bridge/convert/to_datum.h"
#include "bridge/settings.h"
#include "fdw/plan/statistics.h"
#include "table/read/column_profile.h"
#include "table/read/column_sample.h"

typedef struct ColumnStatistics
{
	bool was_sought;
	const ColumnProfile *profile; /* NULL if there is none */
	HeapTuple tuple;			  /* likewise */
} ColumnStatistics;

struct RelationStatistics
{
	const Binding *binding;
	Arena *arena;
	ColumnStatistics *columns; /* for each of the binding's */
};

/* One column whose statistics are being made. */
typedef struct Subject
{
	const Binding *binding;
	int column;
	Oid relid;
	AttrNumber attnum;
	ColumnStatistics *result;
} Subject;

/* The values of a row of pg_statistic. */
typedef struct StatisticRow
{
	Datum values[Natts_pg_statistic];
	bool nulls[Natts_pg_statistic];
	int nslots;
} StatisticRow;

static get_relation_stats_hook_type next_hook = NULL;
static RelationStatistics *(*find_statistics)(const RelOptInfo *rel) = NULL;

RelationStatistics *
statistics_create(const Binding *binding)
{
	RelationStatistics *statistics = mem_new(RelationStatistics);

	*statistics = (RelationStatistics){binding, arena_current(),
									   mem_new_array(ColumnStatistics, binding->ncolumns)};
	return statistics;
}

static bool
is_whole_key(const Binding *binding, int column)
{
	const TableSchema *schema = binding->source->version->schema;

	return schema->primary_keys.count == 1 &&
		   schema_project(schema, schema->primary_keys)->fields[0].id ==
			   binding->row_type->fields[column].id;
}

static Datum *
datums_of(const DataType *type, const Value *values, int count)
{
	Datum *datums = mem_new_array(Datum, count);

	for (int i = 0; i < count; i++)
		datums[i] = value_to_datum(type, values[i], INVALID_TEXT_REPLACE);
	return datums;
}

static int
order_of_datums(const void *a, const void *b, void *support)
{
	return ApplySortComparator(*(const Datum *) a, false, *(const Datum *) b, false, support);
}

/* Stored strings are in byte order, which need not be the collation's. */
static void
sort_datums(Datum *datums, int count, Oid less_than, Oid collation)
{
	SortSupportData support = {.ssup_cxt = CurrentMemoryContext, .ssup_collation = collation};

	PrepareSortSupportFromOrderingOp(less_than, &support);
	qsort_arg(datums, count, sizeof(Datum), order_of_datums, &support);
}

/* Either array may be 0. */
static void
add_slot(StatisticRow *row, int16 kind, Oid operator, Oid collation, Datum numbers, Datum values)
{
	int slot = row->nslots++;

	row->values[Anum_pg_statistic_stakind1 - 1 + slot] = Int16GetDatum(kind);
	row->values[Anum_pg_statistic_staop1 - 1 + slot] = ObjectIdGetDatum(operator);
	row->values[Anum_pg_statistic_stacoll1 - 1 + slot] = ObjectIdGetDatum(collation);
	row->values[Anum_pg_statistic_stanumbers1 - 1 + slot] = numbers;
	row->nulls[Anum_pg_statistic_stanumbers1 - 1 + slot] = numbers == 0;
	row->values[Anum_pg_statistic_stavalues1 - 1 + slot] = values;
	row->nulls[Anum_pg_statistic_stavalues1 - 1 + slot] = values == 0;
}

static void
add_distribution(StatisticRow *row, const Subject *subject, const ColumnProfile *profile)
{
	const DataType *type = subject->binding->row_type->fields[subject->column].type;
	Oid oid;
	int32 modifier;
	Oid collation;

	get_atttypetypmodcoll(subject->relid, subject->attnum, &oid, &modifier, &collation);

	const TypeCacheEntry *operators = lookup_type_cache(oid, TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);

	if (profile->ncommon > 0)
	{
		Datum *shares = mem_new_array(Datum, profile->ncommon);

		for (int i = 0; i < profile->ncommon; i++)
			shares[i] = Float4GetDatum((float4) profile->common_shares[i]);
		add_slot(row, STATISTIC_KIND_MCV, operators->eq_opr, collation,
				 array_of_datums(FLOAT4OID, shares, NULL, profile->ncommon),
				 array_of_datums(oid, datums_of(type, profile->common, profile->ncommon), NULL,
								 profile->ncommon));
	}
	if (profile->nbounds > 0)
	{
		Datum *bounds = datums_of(type, profile->bounds, profile->nbounds);

		if (type_is_string(type))
			sort_datums(bounds, profile->nbounds, operators->lt_opr, collation);
		add_slot(row, STATISTIC_KIND_HISTOGRAM, operators->lt_opr, collation, 0,
				 array_of_datums(oid, bounds, NULL, profile->nbounds));
	}
}

static HeapTuple
form_statistic(const Subject *subject, const ColumnProfile *profile)
{
	double distinct = is_whole_key(subject->binding, subject->column) ? -1 : profile->distinct;
	StatisticRow row = {0};

	row.values[Anum_pg_statistic_starelid - 1] = ObjectIdGetDatum(subject->relid);
	row.values[Anum_pg_statistic_staattnum - 1] = Int16GetDatum(subject->attnum);
	row.values[Anum_pg_statistic_stanullfrac - 1] = Float4GetDatum((float4) profile->null_share);
	row.values[Anum_pg_statistic_stadistinct - 1] = Float4GetDatum((float4) distinct);

	/* With a cast, the stored values are not the column's, but there are as many. */
	if (datum_converter_is_faithful(subject->binding->columns[subject->column].converter))
		add_distribution(&row, subject, profile);
	while (row.nslots < STATISTIC_NUM_SLOTS)
		add_slot(&row, 0, InvalidOid, InvalidOid, 0, 0);

	Relation catalog = table_open(StatisticRelationId, AccessShareLock);
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(catalog), row.values, row.nulls);

	table_close(catalog, AccessShareLock);
	return tuple;
}

static void
make_statistics(void *arg)
{
	const Subject *subject = arg;
	ScanRequest request = binding_request(subject->binding, NULL, mem_new(ScanCounters));

	request.row_type = type_row(&request.row_type->fields[subject->column], 1);

	const ColumnProfile *profile = column_profile_get(&request);

	if (profile)
		*subject->result = (ColumnStatistics){true, profile, form_statistic(subject, profile)};
}

/* NULL if there are none. A file that cannot be read is for the scan to report, if it needs it. */
static const ColumnStatistics *
column_statistics(RelationStatistics *statistics, Oid relid, AttrNumber attnum)
{
	const Binding *binding = statistics->binding;
	int column = 0;

	while (column < binding->ncolumns && binding->columns[column].attribute != attnum - 1)
		column++;
	if (!enable_statistics || column == binding->ncolumns)
		return NULL;

	ColumnStatistics *result = &statistics->columns[column];

	if (!result->was_sought)
	{
		Arena *caller = arena_switch(statistics->arena);
		Arena *own = arena_create("paimon statistics");
		Failure failure;

		result->was_sought = true;
		arena_switch(own);

		bool succeeded = failure_catch(
			make_statistics, &(Subject){binding, column, relid, attnum, result}, &failure);

		arena_switch(caller);
		if (!succeeded)
			arena_delete(own);
	}
	return result->profile ? result : NULL;
}

/* A subquery's rows may be joined to others. */
static bool
may_be_joined(const PlannerInfo *root)
{
	return root->parent_root || bms_membership(root->all_baserels) == BMS_MULTIPLE;
}

/* A plan that only groups gains too little to wait for a remote store. */
static bool
is_worth_sampling(const RelationStatistics *statistics, const PlannerInfo *root)
{
	const Query *query = root->parse;

	return may_be_joined(root) || ((query->groupClause || query->distinctClause) &&
								   !table_is_remote(statistics->binding->source->version));
}

static bool
was_analyzed(Oid relid, AttrNumber attnum)
{
	return SearchSysCacheExists3(STATRELATTINH, ObjectIdGetDatum(relid), Int16GetDatum(attnum),
								 BoolGetDatum(false));
}

/* Whether functions that may leak their arguments can be shown the column's values. */
static bool
may_see_all_values(PlannerInfo *root, const RelOptInfo *rel, AttrNumber attnum)
{
	Oid userid = OidIsValid(rel->userid) ? rel->userid : GetUserId();
	Oid relid = planner_rt_fetch(rel->relid, root)->relid;

	/* Row security and barrier views put their conditions on the parent of a partition. */
	for (Index index = rel->relid; index != 0;)
	{
		const AppendRelInfo *member = root->append_rel_array ? root->append_rel_array[index] : NULL;

		if (planner_rt_fetch(index, root)->securityQuals != NIL)
			return false;
		index = member ? member->parent_relid : 0;
	}
	return pg_class_aclcheck(relid, userid, ACL_SELECT) == ACLCHECK_OK ||
		   pg_attribute_aclcheck(relid, attnum, userid, ACL_SELECT) == ACLCHECK_OK;
}

static RelOptInfo *
rel_of_entry(const PlannerInfo *root, const RangeTblEntry *entry)
{
	for (int i = 1; root && entry->rtekind == RTE_RELATION && i < root->simple_rel_array_size; i++)
	{
		if (root->simple_rte_array[i] == entry)
			return root->simple_rel_array[i];
	}
	return NULL;
}

static void
keep_tuple(HeapTuple tuple)
{
}

static bool
supply_statistics(PlannerInfo *root, RangeTblEntry *entry, AttrNumber attnum,
				  VariableStatData *variable)
{
	if (next_hook && next_hook(root, entry, attnum, variable))
		return true;

	const RelOptInfo *rel =
		entry->relkind == RELKIND_FOREIGN_TABLE ? rel_of_entry(root, entry) : NULL;
	RelationStatistics *statistics = rel ? find_statistics(rel) : NULL;

	if (!statistics || !is_worth_sampling(statistics, root) || was_analyzed(entry->relid, attnum))
		return false;

	const ColumnStatistics *column = column_statistics(statistics, entry->relid, attnum);

	if (!column)
		return false;
	variable->statsTuple = column->tuple;
	variable->freefunc = keep_tuple;
	variable->acl_ok = may_see_all_values(root, rel, attnum);
	return true;
}

void
statistics_install_hook(RelationStatistics *(*statistics_of)(const RelOptInfo *rel))
{
	find_statistics = statistics_of;
	next_hook = get_relation_stats_hook;
	get_relation_stats_hook = supply_statistics;
}

void
statistics_set_widths(RelationStatistics *statistics, PlannerInfo *root, RelOptInfo *rel)
{
	const Binding *binding = statistics->binding;
	Oid relid = planner_rt_fetch(rel->relid, root)->relid;
	ListCell *cell;

	if (!may_be_joined(root) || table_is_remote(binding->source->version))
		return;
	foreach (cell, rel->reltarget->exprs)
	{
		const Var *var = lfirst(cell);

		if (!IsA(var, Var) || (Index) var->varno != rel->relid || var->varattno <= 0 ||
			(var->vartype != TEXTOID && var->vartype != VARCHAROID) ||
			was_analyzed(relid, var->varattno))
			continue;

		const ColumnStatistics *column = column_statistics(statistics, relid, var->varattno);

		if (column && column->profile->width > 0)
			rel->attr_widths[var->varattno - rel->min_attr] =
				(int32) Min(column->profile->width, BLCKSZ) + 1;
	}
}

bool
statistics_searched_share(RelationStatistics *statistics, PlannerInfo *root, RelOptInfo *rel,
						  AttrNumber attnum, double *share)
{
	const ColumnStatistics *column =
		column_statistics(statistics, planner_rt_fetch(rel->relid, root)->relid, attnum);

	if (column)
		*share = column->profile->searched_share;
	return column != NULL;
}
