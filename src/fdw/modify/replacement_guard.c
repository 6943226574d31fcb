/*
 * replacement_guard.c
 *	  Keeps an INSERT into a keyed table from replacing a row that it cannot see.
 *
 * Such a row may be hidden by row security or a security-barrier view, or lie
 * outside the bounds of the partition that is inserted into.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/pg_encoding.h"
#include "bridge/locked_rows.h"
#include "bridge/partition_bounds.h"
#include "bridge/role.h"
#include "bridge/row_guards.h"
#include "fdw/modify/replacement_guard.h"

typedef struct Guard
{
	ReplacementCheck check;
	const Source *source;
	const char *relation_name; /* of the view or parent, or of the partition */
	const PartitionBounds *bounds;
	Binding *binding;
	Oid current_user;
} Guard;

static void
refuse_all(void *arg, BatchReader *stored, HeldRow *const *held)
{
	const Guard *guard = arg;

	fail_with(FAIL_FORBIDDEN,
			  string_format("A row with the same primary key exists, and \"%s\" may be hiding it.",
							guard->relation_name),
			  "Use UPDATE to change an existing row.",
			  "permission denied to replace a row of Paimon table \"%s\"",
			  source_label(&guard->source->name));
}

static void
refuse_outside_bounds(void *arg, BatchReader *stored, HeldRow *const *held)
{
	const Guard *guard = arg;

	/* A SECURITY DEFINER function may be why this runs now, and casts and domains are code. */
	bool is_other_user = GetUserId() != guard->current_user;
	SavedRole previous =
		is_other_user ? role_assume(guard->current_user, SYSTEM_SEARCH_PATH) : (SavedRole){0};
	Selection within = partition_bounds_select(guard->bounds, guard->binding, stored);

	if (is_other_user)
		role_restore(previous);
	if (within.count < stored->selection.count)
		fail_with(FAIL_CHECK_VIOLATION,
				  string_format("Paimon table \"%s\" has a row with the same primary key.",
								source_label(&guard->source->name)),
				  "Delete that row first.",
				  "new row would replace one outside the bounds of partition \"%s\"",
				  guard->relation_name);
}

/* If so, a row with the key of one that is within the bounds is within them too. */
static bool
key_decides(const Binding *binding)
{
	StringList keys = binding->source->version->schema->primary_keys;

	for (int i = 0; i < binding->ncolumns; i++)
	{
		if (string_list_find(keys, binding->row_type->fields[i].name) < 0)
			return false;
	}
	return true;
}

void
replacement_guard_install(StatementRequest *request, const ModifyTarget *target,
						  const Source *source)
{
	if (!schema_has_primary_key(source->version->schema))
		return;

	Oid hider = row_guard_of_insert(target->estate, target->relation, target->userid);
	Guard *guard = mem_new(Guard);

	guard->source = source;
	if (OidIsValid(hider))
	{
		guard->relation_name = string_from_server(get_rel_name(hider));
		guard->check = (ReplacementCheck){type_row(NULL, 0), refuse_all, guard};
		request->replacements = &guard->check;

		/* Another transaction may add the key before this one commits. */
		request->reads = locked_rows_of_changes(&source->version->table->dir);
		return;
	}

	guard->bounds = partition_bounds_of(target->relation);
	if (!guard->bounds)
		return;
	guard->binding = binding_create(source, target->relation, guard->bounds->attnums);
	guard->relation_name = string_copy(relation_label(target->relation));
	guard->current_user = GetUserId();
	guard->check = (ReplacementCheck){guard->binding->row_type, refuse_outside_bounds, guard};
	if (!key_decides(guard->binding))
		request->replacements = &guard->check;
}
