/*
 * composite_keys.c
 *	  Estimating joins on several columns at once.
 *
 * The planner multiplies the columns' selectivities, as if there could be more
 * combinations than rows, and so expects almost nothing to match. Its remedy is a
 * foreign key, which a lake cannot declare. So where the columns have more
 * combinations than the smaller table has rows, we tell it of one. The planner
 * uses its list of foreign keys for estimates only.
 */
#include "postgres.h"

#include "utils/selfuncs.h"

#include "fdw/plan/composite_keys.h"

static EquivalenceMember *
column_in(const EquivalenceClass *class, const RelOptInfo *rel)
{
	ListCell *cell;

	foreach (cell, class->ec_members)
	{
		EquivalenceMember *member = lfirst(cell);

		if (IsA(member->em_expr, Var) && bms_equal(member->em_relids, rel->relids))
			return member;
	}
	return NULL;
}

static double
distinct_values(PlannerInfo *root, const EquivalenceMember *member)
{
	VariableStatData statistics;
	bool is_guess;

	examine_variable(root, (Node *) member->em_expr, 0, &statistics);

	double count = get_variable_numdistinct(&statistics, &is_guess);

	ReleaseVariableStats(statistics);
	return count;
}

static void
suggest_key(PlannerInfo *root, const RelOptInfo *large, const RelOptInfo *small)
{
	ForeignKeyOptInfo key = {
		.type = T_ForeignKeyOptInfo, .con_relid = large->relid, .ref_relid = small->relid};
	ListCell *cell;

	foreach (cell, root->eq_classes)
	{
		EquivalenceClass *class = lfirst(cell);

		if (class->ec_has_const || class->ec_broken || key.nkeys == INDEX_MAX_KEYS ||
			!column_in(class, small) || !column_in(class, large))
			continue;
		key.eclass[key.nkeys] = class;
		key.fk_eclass_member[key.nkeys++] = column_in(class, large);
	}

	double combinations = 1;

	for (int i = 0; key.nkeys > 1 && i < key.nkeys; i++)
		combinations *= Max(distinct_values(root, key.fk_eclass_member[i]),
							distinct_values(root, column_in(key.eclass[i], small)));
	key.nmatched_ec = key.nkeys;
	if (key.nkeys > 1 && combinations > small->tuples)
		root->fkey_list = lappend(root->fkey_list, memcpy(palloc(sizeof(key)), &key, sizeof(key)));
}

/* A pair of our tables is suggested twice, and the planner ignores the second. */
void
suggest_composite_keys(PlannerInfo *root, RelOptInfo *rel)
{
	for (int relid = 1; rel->reloptkind == RELOPT_BASEREL && relid < root->simple_rel_array_size;
		 relid++)
	{
		const RelOptInfo *other = root->simple_rel_array[relid];

		if (!other || other == rel || other->reloptkind != RELOPT_BASEREL || other->tuples < 1)
			continue;
		if (other->tuples < rel->tuples)
			suggest_key(root, rel, other);
		else
			suggest_key(root, other, rel);
	}
}
