/*
 * switches.c
 *	  Which foreign tables are maintained automatically.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "foreign/foreign.h"
#include "utils/inval.h"
#include "utils/syscache.h"

#include "base/pg_subtransaction.h"
#include "bridge/options.h"
#include "bridge/source.h"
#include "catalog/commit_counts.h"
#include "jobs/maintain/switches.h"
#include "jobs/worker/state_query.h"

#define OPTION "auto_maintenance"

static Arena *cache_arena = NULL;
static MaintainedTables cached;
static uint64 changes_seen = 1;
static uint64 changes_cached = 0;

bool
maintenance_is_installed(void)
{
	return state_has_table("maintenance_switches");
}

static TransactionId
row_version(int cache, Oid object)
{
	HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(object));

	if (!HeapTupleIsValid(tuple))
		return InvalidTransactionId;

	TransactionId version = HeapTupleHeaderGetRawXmin(tuple->t_data);

	ReleaseSysCache(tuple);
	return version;
}

int64
table_definition_stamp(Oid relid)
{
	TransactionId table = row_version(FOREIGNTABLEREL, relid);

	if (!TransactionIdIsValid(table))
		return 0;
	return (int64) ((uint64) table << 32 |
					row_version(FOREIGNSERVEROID, GetForeignTable(relid)->serverid));
}

static bool
has_switch(Oid catalog, Oid object)
{
	return STATE_QUERY("SELECT FROM paimon.maintenance_switches WHERE catalog = $1::oid"
					   " AND object = $2::oid AND database = (SELECT paimon.this_database())",
					   state_argument(catalog), state_argument(object))
			   .count > 0;
}

/* A server's option passes over the tables that could only ever report an error. */
static bool
can_be_maintained(const SourceName *name, const Properties *table, const Properties *server)
{
	return name->version.kind == VERSION_LATEST && !name->system_table && !name->listing &&
		   name->nshards == 0 && !name->iceberg_location &&
		   !properties_get_boolean(table, "read_only", false) &&
		   !properties_get_boolean(server, "read_only", false);
}

MaintainedTable
maintained_table_of(Oid relid)
{
	int64 definition = table_definition_stamp(relid);
	SourceName name = source_name_to_read(relid);
	Properties options = options_of_table(relid);
	Properties server = options_of_server(name.serverid);
	MaintainedTable table = {relid, MAINTENANCE_OFF, commit_counter_of(name.table), definition};

	if (table_option_is_on(relid, OPTION) && can_be_maintained(&name, &options, &server))
	{
		bool is_on = properties_get(&options, OPTION, NULL)
						 ? has_switch(RelationRelationId, relid)
						 : has_switch(ForeignServerRelationId, name.serverid);

		table.mode = is_on ? MAINTENANCE_ON : MAINTENANCE_DISABLED;
	}
	return table;
}

static void
describe_table(void *arg)
{
	MaintainedTable *table = arg;

	*table = maintained_table_of(table->relid);
}

static bool
has_any_switch(void)
{
	return state_query("SELECT FROM paimon.maintenance_switches"
					   " WHERE database = (SELECT paimon.this_database())"
					   " AND object IN (SELECT ftrelid FROM pg_foreign_table"
					   "  UNION ALL SELECT oid FROM pg_foreign_server) LIMIT 1",
					   NULL, 0)
			   .count > 0;
}

MaintainedTables
maintained_tables_all(void)
{
	StateRows rows = state_query(
		"SELECT ftrelid FROM pg_foreign_table JOIN pg_class AS class ON class.oid = ftrelid"
		" JOIN pg_foreign_server AS server ON server.oid = ftserver"
		" JOIN pg_foreign_data_wrapper AS wrapper ON wrapper.oid = srvfdw"
		" WHERE fdwhandler = 'paimon.paimon_fdw_handler'::regproc AND relpersistence <> 't'"
		" ORDER BY ftrelid",
		NULL, 0);
	MaintainedTables tables = {mem_new_array(MaintainedTable, rows.count), 0, has_any_switch()};
	Arena *scratch = arena_create("paimon table options");

	for (int i = 0; i < rows.count; i++)
	{
		MaintainedTable *table = &tables.items[tables.count];
		Arena *caller = arena_switch(scratch);

		/* One that is being dropped, or whose options make no sense, must not stop the others. */
		table->relid = (Oid) state_number(rows.items[i][0]);
		tables.count += subtransaction_try(describe_table, table) == NULL;
		arena_switch(caller);
		arena_reset(scratch);
	}
	return tables;
}

static void
note_change(Datum arg, int cache, uint32 hash)
{
	changes_seen++;
}

static void
fill_cache(void)
{
	MaintainedTables all = {0};

	if (maintenance_is_installed() && has_any_switch())
		all = maintained_tables_all();
	cached = (MaintainedTables){all.items, 0, all.has_switch};
	for (int i = 0; i < all.count; i++)
	{
		if (all.items[i].mode == MAINTENANCE_ON)
			cached.items[cached.count++] = all.items[i];
	}
}

/* A switch changes only together with an option, so the server tells us of both. */
MaintainedTables
maintained_tables_on(void)
{
	if (!cache_arena)
	{
		cache_arena = arena_create_lasting("paimon maintained tables");
		CacheRegisterSyscacheCallback(FOREIGNTABLEREL, note_change, 0);
		CacheRegisterSyscacheCallback(FOREIGNSERVEROID, note_change, 0);
	}
	if (changes_cached != changes_seen)
	{
		uint64 changes = changes_seen;
		Arena *caller = arena_switch(cache_arena);

		arena_reset(cache_arena);
		fill_cache();
		changes_cached = changes;
		arena_switch(caller);
	}
	return cached;
}

void
maintenance_switch(Oid catalog, Oid object, bool is_on)
{
	if (is_on)
		STATE_QUERY("INSERT INTO paimon.maintenance_switches (catalog, object)"
					" VALUES ($1::oid, $2::oid) ON CONFLICT DO NOTHING",
					state_argument(catalog), state_argument(object));
	else
		STATE_QUERY("DELETE FROM paimon.maintenance_switches"
					" WHERE catalog = $1::oid AND object = $2::oid",
					state_argument(catalog), state_argument(object));
}
