/*
 * maintenance_trigger.c
 *	  The event trigger that notices when option auto_maintenance is set.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/event_trigger.h"
#include "foreign/foreign.h"
#include "utils/guc.h"

#include "base/pg_encoding.h"
#include "bridge/options.h"
#include "bridge/owned_table.h"
#include "bridge/server.h"
#include "catalog/known_options.h"
#include "jobs/maintain/switches.h"
#include "jobs/worker/coordinator.h"
#include "jobs/worker/state_query.h"

PG_FUNCTION_INFO_V1(paimon_switch_maintenance);

static bool
names_option(const List *options)
{
	for (int i = 0; i < list_length(options); i++)
	{
		const char *name = list_nth_node(DefElem, options, i)->defname;
		const KnownOption *option = known_option_find(string_from_server(name));

		if (option && string_equal(option->name, "auto_maintenance"))
			return true;
	}
	return false;
}

/* Whether the statement adds, sets or drops it.  Any other change leaves a copy disabled. */
static bool
touches_option(const Node *statement)
{
	if (IsA(statement, CreateForeignServerStmt))
		return names_option(((const CreateForeignServerStmt *) statement)->options);
	if (IsA(statement, AlterForeignServerStmt))
		return names_option(((const AlterForeignServerStmt *) statement)->options);
	if (IsA(statement, CreateForeignTableStmt))
		return names_option(((const CreateForeignTableStmt *) statement)->options);

	const List *commands =
		IsA(statement, AlterTableStmt) ? ((const AlterTableStmt *) statement)->cmds : NIL;

	for (int i = 0; i < list_length(commands); i++)
	{
		const AlterTableCmd *command = list_nth_node(AlterTableCmd, commands, i);

		if (command->subtype == AT_GenericOptions && names_option((const List *) command->def))
			return true;
	}
	return false;
}

/* Every script of pg_dump begins with these two settings, whoever runs it and with what data. */
static bool
is_restoring(void)
{
	return !check_function_bodies &&
		   (namespace_search_path[0] == '\0' || string_equal(namespace_search_path, "\"\""));
}

static void
switch_object(Oid catalog, Oid object)
{
	bool is_table = catalog == RelationRelationId;
	Properties options = is_table ? options_of_table(object) : options_of_server(object);
	bool is_on = properties_get_boolean(&options, "auto_maintenance", false) && !is_restoring();

	if (is_on && is_table)
		require_table_owner(object, AccessShareLock, "maintain a table");
	else if (is_on)
		server_require_usage(object);
	maintenance_switch(catalog, object, is_on);
	if (is_on)
		coordinator_require();
}

Datum
paimon_switch_maintenance(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		fail(FAIL_TRIGGER_PROTOCOL, "function must be called as an event trigger");
	if (!touches_option(((EventTriggerData *) fcinfo->context)->parsetree))
		PG_RETURN_VOID();

	StateRows objects = state_query(
		"SELECT DISTINCT classid, objid FROM pg_event_trigger_ddl_commands()"
		" LEFT JOIN pg_foreign_table ON ftrelid = objid AND classid = 'pg_class'::regclass"
		" JOIN pg_foreign_server AS server ON server.oid = ftserver"
		"  OR (server.oid = objid AND classid = 'pg_foreign_server'::regclass)"
		" JOIN pg_foreign_data_wrapper AS wrapper ON wrapper.oid = srvfdw"
		" WHERE fdwhandler = 'paimon.paimon_fdw_handler'::regproc AND objsubid = 0",
		NULL, 0);

	for (int i = 0; i < objects.count; i++)
		switch_object((Oid) state_number(objects.items[i][0]),
					  (Oid) state_number(objects.items[i][1]));
	PG_RETURN_VOID();
}
