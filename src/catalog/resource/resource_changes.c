/*
 * resource_changes.c
 *	  Resources as the current transaction sees them, and its unpublished changes.
 *
 * Changes are kept in a log, whose end a savepoint's rollback cuts off.  At
 * commit each resource gets one change: from what the transaction first found
 * to what it left.  No catalog can change several resources at once, so all are
 * checked before the first is made, and a failure after that says how far it got.
 */
#include "catalog/resource/resource_changes.h"

#include "base/hash_map.h"
#include "base/memory.h"
#include "catalog/catalog_impl.h"
#include "catalog/resource/resource_drop.h"
#include "catalog/resource/resource_versions.h"

struct ResourceStatement
{
	Catalog *catalog;
	Arena *arena;
	uint32_t command;
	int nesting_level;
	bool has_ended;
	const char *known_database; /* the last one that was found to exist */
};

typedef struct LoggedChange
{
	const ResourceStatement *statement;
	int nesting_level;
	ResourceName id;
	Bytes key;
	const Resource *original;			 /* in the catalog; NULL if there was none */
	const Resource *result;				 /* NULL if deleted */
	const struct LoggedChange *previous; /* of the same resource */
} LoggedChange;

static LoggedChange **changes = NULL;
static int nchanges = 0;
static HashMap *latest_changes = NULL; /* by key_of() */

static Bytes
key_of(const Catalog *catalog, ResourceName id)
{
	return bytes_of_string(string_format("%" PRIu32 " %zu %s%s", catalog->config.server_id,
										 strlen(id.database), id.database, id.name));
}

static const LoggedChange *
latest_change(const Catalog *catalog, ResourceName id)
{
	return nchanges > 0 ? hash_map_get(latest_changes, key_of(catalog, id)) : NULL;
}

static const LoggedChange *
visible_change(const Catalog *catalog, ResourceName id)
{
	const LoggedChange *change = latest_change(catalog, id);

	while (change && !change->statement->has_ended)
		change = change->previous;
	return change;
}

const Resource *
resource_find(Catalog *catalog, ResourceName id)
{
	const LoggedChange *change = visible_change(catalog, id);

	if (!change)
		return resource_load(catalog, id);
	return change->result ? resource_copy(change->result) : NULL;
}

void
resource_require_settled(const Catalog *catalog, ResourceName id)
{
	if (latest_change(catalog, id))
		fail_with(FAIL_UNSUPPORTED, "A function takes effect at once, ahead of those changes.",
				  "Commit first, or make this change too through sys.resources.",
				  "resource \"%s\" has uncommitted changes in this transaction", id.name);
}

int
resource_changes_count(void)
{
	return nchanges;
}

const Resource *
resource_changes_result(int index)
{
	return changes[index]->result;
}

struct ResourceScan
{
	const Catalog *catalog;
	ResourceCursor *cursor;
	HashMap *superseded; /* NULL if the cursor's resources all stand */
	Resource **own;
	int nown;
	int next_own;
};

ResourceScan *
resource_scan_open(Catalog *catalog, ResourceQuery query)
{
	ResourceScan *scan = mem_new(ResourceScan);

	scan->catalog = catalog;
	scan->cursor = resource_cursor_open(catalog, query);
	for (int i = 0; i < nchanges; i++)
	{
		const LoggedChange *change = changes[i];

		check_interrupts();
		if (!resource_query_accepts(&query, change->id) ||
			visible_change(catalog, change->id) != change)
			continue;
		if (!scan->superseded)
			scan->superseded = hash_map_create();
		*hash_map_slot(scan->superseded, key_of(catalog, change->id)) = scan;
		if (change->result)
			*array_push(scan->own, scan->nown) = resource_copy(change->result);
	}
	return scan;
}

const Resource *
resource_scan_next(ResourceScan *scan)
{
	const Resource *resource;

	while ((resource = resource_cursor_next(scan->cursor)) != NULL)
	{
		if (!scan->superseded ||
			!hash_map_get(scan->superseded, key_of(scan->catalog, resource->id)))
			return resource;
	}
	return scan->next_own < scan->nown ? scan->own[scan->next_own++] : NULL;
}

ResourceStatement *
resource_statement_begin(Catalog *catalog, uint32_t command, int nesting_level)
{
	ResourceStatement *statement = mem_new(ResourceStatement);

	file_io_require_writable(catalog->io);
	*statement = (ResourceStatement){catalog, arena_current(), command, nesting_level, false, NULL};
	if (!latest_changes)
		latest_changes = hash_map_create();
	return statement;
}

void
resource_statement_end(ResourceStatement *statement)
{
	statement->has_ended = true;
}

/* What a change would start from.  It includes those of statements still running. */
static const Resource *
current_state(const ResourceStatement *statement, ResourceName id)
{
	const LoggedChange *change = latest_change(statement->catalog, id);

	return change ? change->result : resource_load(statement->catalog, id);
}

/*
 * NULL if there is nothing to do.  As in a heap, the first change since the
 * command began decides.
 */
static const Resource *
state_to_change(const ResourceStatement *statement, ResourceName id)
{
	const LoggedChange *first = NULL;

	for (const LoggedChange *change = latest_change(statement->catalog, id);
		 change && change->statement->command >= statement->command; change = change->previous)
		first = change;
	if (first && first->statement->command > statement->command)
		fail(
			FAIL_TRIGGERED_CHANGE,
			"resource \"%s\" was already modified by an operation triggered by the current command",
			id.name);
	return first ? NULL : current_state(statement, id);
}

static void
log_change(const ResourceStatement *statement, const Resource *current, const Resource *result)
{
	Bytes key = key_of(statement->catalog, (current ? current : result)->id);
	Arena *caller = arena_switch(statement->arena);
	LoggedChange *change = mem_new(LoggedChange);

	change->statement = statement;
	change->nesting_level = statement->nesting_level;
	change->key = bytes_copy(key);
	change->previous = hash_map_get(latest_changes, key);
	change->result = result ? resource_copy(result) : NULL;
	if (change->previous)
		change->original = change->previous->original;
	else if (current)
		change->original = resource_copy(current);
	change->id =
		change->previous ? change->previous->id : (current ? change->original : change->result)->id;

	/* Both allocations come first, so that a failure leaves the two in step. */
	void **latest = hash_map_slot(latest_changes, key);

	*array_push(changes, nchanges) = change;
	*latest = change;
	arena_switch(caller);
}

const Resource *
resource_statement_insert(ResourceStatement *statement, const Resource *resource)
{
	const Resource *prepared = resource_prepare(statement->catalog, resource);

	if (!string_equal(statement->known_database, prepared->id.database))
		catalog_load_database(statement->catalog, prepared->id.database);
	if (current_state(statement, prepared->id))
		return NULL;
	log_change(statement, NULL, prepared);
	statement->known_database = changes[nchanges - 1]->id.database;
	return prepared;
}

const Resource *
resource_statement_update(ResourceStatement *statement, ResourceName id,
						  const ResourceUpdate *update)
{
	const Resource *current = state_to_change(statement, id);

	if (!current)
		return NULL;

	const Resource *result = resource_apply(statement->catalog, current, update);

	log_change(statement, current, result);
	return result;
}

bool
resource_statement_delete(ResourceStatement *statement, ResourceName id)
{
	const Resource *current = state_to_change(statement, id);

	if (current)
		log_change(statement, current, NULL);
	return current != NULL;
}

bool
resource_changes_exist(void)
{
	return nchanges > 0;
}

static NORETURN void
fail_vanished(ResourceName id)
{
	fail_with(FAIL_CONFLICT, NULL, "Try again.",
			  "resource \"%s\" in Paimon database \"%s\" was dropped concurrently", id.name,
			  id.database);
}

/* Whether an entry stays, rather than being made, dropped, or made anew with another type. */
static bool
is_alteration(const LoggedChange *change)
{
	return change->original && change->result &&
		   string_equal(change->original->type, change->result->type);
}

static void
check_change(void *arg)
{
	const LoggedChange *change = arg;
	Catalog *catalog = change->statement->catalog;
	const Resource *current = resource_load(catalog, change->id);

	if (is_alteration(change))
	{
		ResourceUpdate update = resource_difference(change->original, change->result);

		if (!current)
			fail_vanished(change->id);
		resource_apply(catalog, current, &update);
	}
	else if (current && change->original)
		resource_require_same_uri(current, change->original);
	else if (current)
		fail_resource_exists(change->id);
}

static void
publish_change(void *arg)
{
	const LoggedChange *change = arg;
	Catalog *catalog = change->statement->catalog;

	if (is_alteration(change))
	{
		ResourceUpdate update = resource_difference(change->original, change->result);

		if (resource_alter(catalog, change->id, &update) == CHANGE_NO_TARGET)
			fail_vanished(change->id);
		return;
	}
	if (change->original)
		resource_drop(catalog, change->id, change->original);
	if (change->result && !resource_create(catalog, change->result))
		fail_resource_exists(change->id);
}

/* Does that to the last change of each resource, in an arena of its own. */
static void
for_each_net_change(void (*action)(void *), void (*report)(const char *what))
{
	Arena *arena = arena_create("paimon_fdw resource change");
	Arena *caller = arena_switch(arena);

	for (int i = 0; i < nchanges; i++)
	{
		LoggedChange *change = changes[i];
		ErrorScope scope;

		arena_reset(arena);
		if (hash_map_get(latest_changes, change->key) != change ||
			(!change->original && !change->result))
			continue;
		error_scope_enter(&scope, "committing the change to resource", change->id.name);
		action(change);
		error_scope_leave(&scope);
		if (report)
			report(string_format("resource \"%s.%s\"", change->id.database, change->id.name));
	}
	arena_switch(caller);
	arena_delete(arena);
}

void
resource_changes_check(void)
{
	for_each_net_change(check_change, NULL);
}

void
resource_changes_publish(void (*report)(const char *what))
{
	for_each_net_change(publish_change, report);
}

void
resource_changes_end_level(int nesting_level, bool committed)
{
	for (int i = nchanges - 1; i >= 0 && changes[i]->nesting_level >= nesting_level; i--)
	{
		if (committed)
			changes[i]->nesting_level = nesting_level - 1;
		else
		{
			*hash_map_slot(latest_changes, changes[i]->key) = (void *) changes[i]->previous;
			nchanges--;
		}
	}
}

void
resource_changes_forget(void)
{
	changes = NULL;
	nchanges = 0;
	latest_changes = NULL;
}
