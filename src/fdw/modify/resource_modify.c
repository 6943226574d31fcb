/*
 * resource_modify.c
 *	  INSERT, UPDATE and DELETE on sys.resources.
 *
 * The foreign table may have any of the listing's columns, in any order and of
 * any type, so values pass through their text form.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/error.h"
#include "base/pg_encoding.h"
#include "bridge/convert/jsonb_properties.h"
#include "bridge/server.h"
#include "bridge/transaction.h"
#include "catalog/resource/resource_changes.h"
#include "fdw/modify/resource_modify.h"
#include "table/system/resource_listings.h"

typedef struct ResourceModify
{
	TupleDesc descriptor;
	AttrNumber attnums[RESOURCE_COLUMN_COUNT]; /* 0 for a column that the table lacks */
	bool ignores_conflicts;
	ResourceStatement *statement;
} ResourceModify;

/* A row's values as UTF-8 text. */
typedef struct TextRow
{
	const char *values[RESOURCE_COLUMN_COUNT];
} TextRow;

static void
publish_resources(void)
{
	resource_changes_publish(transaction_note_published);
}

static const TransactionParticipant participant = {
	.has_work = resource_changes_exist,
	.check = resource_changes_check,
	.publish = publish_resources,
	.end_level = resource_changes_end_level,
	.end = resource_changes_forget,
};

static const char *
column_name(int column)
{
	return resources_listing.columns[column].name;
}

static bool
is_set_by_catalog(int column)
{
	return column >= RESOURCE_SIZE && column <= RESOURCE_UPDATED_BY;
}

static bool
serves_resources(const SourceName *name)
{
	return name->listing == &resources_listing;
}

static void
map_column(ResourceModify *modify, Relation relation, Form_pg_attribute attribute)
{
	const char *name = source_column_name(RelationGetRelid(relation), attribute->attnum);

	for (int column = 0; column < RESOURCE_COLUMN_COUNT; column++)
	{
		if (!string_equal_any_case(column_name(column), name))
			continue;
		if (modify->attnums[column] != 0)
			fail(FAIL_UNSUPPORTED,
				 "cannot change sys.resources through a table that has column \"%s\" twice", name);
		modify->attnums[column] = attribute->attnum;
		return;
	}
	fail(FAIL_UNDEFINED_COLUMN, "sys.resources has no column \"%s\"", name);
}

/* The last of the leading columns that the command cannot do without. */
static ResourceColumn
last_needed_column(CmdType command)
{
	return command == CMD_INSERT ? RESOURCE_URI : RESOURCE_NAME;
}

static void *
begin_resources(const ModifyTarget *target)
{
	ResourceModify *modify = palloc0(sizeof(ResourceModify));

	modify->descriptor = RelationGetDescr(target->relation);
	modify->ignores_conflicts = target->ignores_conflicts;
	for (int i = 0; i < modify->descriptor->natts; i++)
	{
		if (!TupleDescAttr(modify->descriptor, i)->attisdropped)
			map_column(modify, target->relation, TupleDescAttr(modify->descriptor, i));
	}
	for (int column = 0; column <= (int) last_needed_column(target->command); column++)
	{
		if (modify->attnums[column] == 0)
			fail(FAIL_UNSUPPORTED,
				 "cannot change sys.resources through a table without column \"%s\"",
				 column_name(column));
	}
	transaction_join(&participant);

	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	modify->statement =
		resource_statement_begin(server_catalog(target->serverid, target->userid),
								 GetActiveSnapshot()->curcid, GetCurrentTransactionNestLevel());
	MemoryContextSwitchTo(caller);
	return modify;
}

static TextRow
read_row(const ResourceModify *modify, TupleTableSlot *slot)
{
	TextRow row = {0};

	for (int column = 0; column < RESOURCE_COLUMN_COUNT; column++)
	{
		AttrNumber attnum = modify->attnums[column];
		bool is_null = true;
		Datum value = attnum != 0 ? slot_getattr(slot, attnum, &is_null) : (Datum) 0;
		Oid output;
		bool is_varlena;

		if (is_null)
			continue;
		getTypeOutputInfo(TupleDescAttr(modify->descriptor, attnum - 1)->atttypid, &output,
						  &is_varlena);
		row.values[column] = string_from_server(OidOutputFunctionCall(output, value));
	}
	return row;
}

static Resource
resource_of_row(const TextRow *row)
{
	const char *properties = row->values[RESOURCE_PROPERTIES];
	Resource resource = {
		.id = {row->values[RESOURCE_DATABASE_NAME], row->values[RESOURCE_NAME]},
		.type = row->values[RESOURCE_TYPE],
		.uri = row->values[RESOURCE_URI],
		.comment = row->values[RESOURCE_COMMENT],
		.size = UNKNOWN_SIZE,
	};

	if (properties)
		resource.properties = properties_from_jsonb(
			DirectFunctionCall1(jsonb_in, CStringGetDatum(string_to_server(properties))),
			"column \"properties\"");
	return resource;
}

static void
set_value(const ResourceModify *modify, TupleTableSlot *slot, int column, const char *text)
{
	int attnum = modify->attnums[column];

	if (attnum == 0)
		return;

	Form_pg_attribute attribute = TupleDescAttr(modify->descriptor, attnum - 1);
	bool is_null = text == NULL;
	Oid input;
	Oid parameter;

	getTypeInputInfo(attribute->atttypid, &input, &parameter);

	Datum value = OidInputFunctionCall(input, unconstify(char *, string_to_server(text)), parameter,
									   attribute->atttypmod);
	HeapTuple row = heap_modify_tuple_by_cols(ExecCopySlotHeapTuple(slot), modify->descriptor, 1,
											  &attnum, &value, &is_null);

	ExecForceStoreHeapTuple(row, slot, false);
	ExecMaterializeSlot(slot);
}

/* So that RETURNING shows what a SELECT would. */
static void
show_stored(const ResourceModify *modify, TupleTableSlot *slot, const Resource *stored)
{
	set_value(modify, slot, RESOURCE_TYPE, stored->type);
	set_value(modify, slot, RESOURCE_URI, stored->uri);
	set_value(modify, slot, RESOURCE_PROPERTIES, resource_properties_json(stored));
	if (stored->size < 0)
		set_value(modify, slot, RESOURCE_SIZE, NULL);
	if (stored->modified_millis == 0)
		set_value(modify, slot, RESOURCE_LAST_MODIFIED, NULL);
}

static NORETURN void
fail_null(int column)
{
	fail(FAIL_BAD_ARGUMENT, "column \"%s\" of a resource must not be null", column_name(column));
}

static NORETURN void
fail_set_by_catalog(int column)
{
	fail_with(FAIL_UNSUPPORTED, "The catalog fills it in.", NULL,
			  "cannot set column \"%s\" of a resource", column_name(column));
}

static bool
insert_resource(void *state, TupleTableSlot *new_row)
{
	const ResourceModify *modify = state;
	TextRow row = read_row(modify, new_row);

	for (int column = 0; column < RESOURCE_COLUMN_COUNT; column++)
	{
		if (column <= (int) last_needed_column(CMD_INSERT) && !row.values[column])
			fail_null(column);
		if (is_set_by_catalog(column) && row.values[column])
			fail_set_by_catalog(column);
	}

	Resource resource = resource_of_row(&row);
	const Resource *stored = resource_statement_insert(modify->statement, &resource);

	if (stored)
		show_stored(modify, new_row, stored);
	else if (!modify->ignores_conflicts)
		fail_resource_exists(resource.id);
	return stored != NULL;
}

static bool
update_resource(void *state, TupleTableSlot *old_row, TupleTableSlot *new_row)
{
	const ResourceModify *modify = state;
	TextRow old = read_row(modify, old_row);
	TextRow new = read_row(modify, new_row);

	for (int column = 0; column < RESOURCE_COLUMN_COUNT; column++)
	{
		if (string_equal(old.values[column], new.values[column]))
			continue;
		if (column <= RESOURCE_TYPE)
			fail_with(FAIL_UNSUPPORTED, NULL, "Delete the resource and insert another.",
					  "cannot change column \"%s\" of a resource", column_name(column));
		if (column == RESOURCE_URI && !new.values[column])
			fail_null(column);
		if (is_set_by_catalog(column))
			fail_set_by_catalog(column);
	}

	Resource before = resource_of_row(&old);
	Resource after = resource_of_row(&new);
	ResourceUpdate update = resource_difference(&before, &after);
	const Resource *stored = resource_statement_update(modify->statement, before.id, &update);

	if (stored)
		show_stored(modify, new_row, stored);
	return stored != NULL;
}

static bool
remove_resource(void *state, TupleTableSlot *old_row)
{
	const ResourceModify *modify = state;
	TextRow old = read_row(modify, old_row);

	return resource_statement_delete(modify->statement, resource_of_row(&old).id);
}

static void
end_resources(void *state)
{
	resource_statement_end(((ResourceModify *) state)->statement);
}

const ModifyMethods resource_modify_methods = {
	.serves = serves_resources,
	.begin = begin_resources,
	.insert = insert_resource,
	.update = update_resource,
	.remove = remove_resource,
	.end = end_resources,
};
