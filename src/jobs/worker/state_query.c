/*
 * state_query.c
 *	  Queries on the extension's own tables.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/error.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "bridge/role.h"
#include "jobs/worker/state_query.h"

static HashMap *plans = NULL;

/* Without the extension, a table of that name could be anybody's. */
static Oid
find_table(void)
{
	if (!OidIsValid(get_extension_oid("paimon_fdw", true)))
		return InvalidOid;
	return get_relname_relid("subscription", get_namespace_oid("paimon", true));
}

bool
state_tables_exist(void)
{
	return OidIsValid(find_table());
}

bool
state_tables_lock(void)
{
	Oid extension = get_extension_oid("paimon_fdw", true);

	if (OidIsValid(extension))
		LockDatabaseObject(ExtensionRelationId, extension, 0, AccessShareLock);
	return state_tables_exist();
}

bool
state_has_table(const char *name)
{
	return state_tables_exist() &&
		   OidIsValid(get_relname_relid(name, get_namespace_oid("paimon", false)));
}

bool
state_has_column(const char *name)
{
	return get_attnum(find_table(), name) != InvalidAttrNumber;
}

static Oid
owner_of_tables(void)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(find_table()));

	if (!HeapTupleIsValid(tuple))
		fail(FAIL_UNDEFINED_TABLE,
			 "table paimon.subscription of extension paimon_fdw does not exist");

	Oid owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;

	ReleaseSysCache(tuple);
	return owner;
}

static SPIPlanPtr
plan_of(const char *query, int narguments)
{
	if (!plans)
	{
		Arena *caller = arena_switch(TopMemoryContext);

		plans = hash_map_create();
		arena_switch(caller);
	}

	void **slot = hash_map_slot(plans, bytes_of(&query, sizeof(query)));

	if (!*slot)
	{
		Oid *types = mem_new_array(Oid, narguments);

		for (int i = 0; i < narguments; i++)
			types[i] = TEXTOID;

		SPIPlanPtr plan = SPI_prepare_cursor(query, narguments, types, CURSOR_OPT_GENERIC_PLAN);

		if (!plan || SPI_keepplan(plan) != 0)
			elog(ERROR, "could not prepare \"%s\"", query);
		*slot = plan;
	}
	return *slot;
}

static StateRows
copy_result(void)
{
	StateRows rows = {.count = (int) SPI_processed};

	if (!SPI_tuptable)
		return rows;
	rows.items = mem_new_array(const char **, rows.count);
	for (int i = 0; i < rows.count; i++)
	{
		rows.items[i] = mem_new_array(const char *, SPI_tuptable->tupdesc->natts);
		for (int j = 0; j < SPI_tuptable->tupdesc->natts; j++)
			rows.items[i][j] = SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, j + 1);
	}
	return rows;
}

StateRows
state_query(const char *query, const char *const *arguments, int narguments)
{
	Arena *caller = arena_current();
	SavedRole previous = role_assume(owner_of_tables(), SYSTEM_SEARCH_PATH);

	/* The caller may have none, and long values are fetched after the query has ended. */
	PushActiveSnapshot(GetLatestSnapshot());
	SPI_connect();

	Datum *values = mem_new_array(Datum, narguments);
	char *nulls = mem_new_array(char, narguments);

	for (int i = 0; i < narguments; i++)
	{
		values[i] = arguments[i] ? CStringGetTextDatum(arguments[i]) : (Datum) 0;
		nulls[i] = arguments[i] ? ' ' : 'n';
	}
	if (SPI_execute_snapshot(plan_of(query, narguments), values, nulls, GetLatestSnapshot(),
							 InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not run \"%s\"", query);
	arena_switch(caller);

	StateRows rows = copy_result();

	SPI_finish();
	PopActiveSnapshot();
	role_restore(previous);
	return rows;
}

const char *
state_argument(int64 number)
{
	return psprintf(INT64_FORMAT, number);
}

int64
state_number(const char *value)
{
	return value ? pg_strtoint64(value) : 0;
}

bool
state_flag(const char *value)
{
	return value && value[0] == 't';
}
