/*
 * resource_versions.c
 *	  Changes that make a new version of a resource, and aliases.
 *
 * A new version takes three writes under the resource's lock: the history notes
 * it as pending, the entry is switched, and the history lists it.  The second
 * is the one that counts.  A crash before it uses up no number, and after it,
 * readers complete the history from the entry and the note.
 */
#include "catalog/resource/resource_versions.h"

#include "base/calendar.h"
#include "catalog/filesystem/lease.h"
#include "catalog/resource/resource_files.h"
#include "catalog/resource/resource_store.h"

typedef struct LockedAction
{
	FileIO *io;
	const char *lock;
	void (*action)(void *);
	void *arg;
} LockedAction;

static void
run_under_lease(void *arg)
{
	const LockedAction *locked = arg;

	lease_run(locked->io, locked->lock, locked->action, locked->arg);
}

/* The action need not run if there is no such resource. */
static void
run_locked(Catalog *catalog, ResourceName id, void (*action)(void *), void *arg)
{
	const ResourceStore *store = catalog->ops->resources;

	file_io_require_writable(catalog->io);
	resource_check_id(id);

	LockedAction locked = {catalog->io, history_lock_uri(catalog, id), action, arg};
	Failure failure;

	if (store->exclusively)
		store->exclusively(catalog, id, action, arg);
	else if (store->load(catalog, id) && !failure_catch(run_under_lease, &locked, &failure))
		fail_at_resource_file(catalog, locked.lock, failure);
}

typedef struct HistoryEdit
{
	Catalog *catalog;
	ResourceName id;
	void (*edit)(ResourceHistory *history, void *arg);
	void *arg;
	bool is_done;
} HistoryEdit;

static void
edit_now(void *arg)
{
	HistoryEdit *edit = arg;
	const Resource *current = resource_load(edit->catalog, edit->id);

	if (!current)
		return;

	ResourceHistory *history = history_read(edit->catalog, current);

	edit->edit(history, edit->arg);
	history_store(history);
	edit->is_done = true;
}

bool
resource_edit_history(Catalog *catalog, ResourceName id,
					  void (*edit)(ResourceHistory *history, void *arg), void *arg)
{
	HistoryEdit state = {catalog, id, edit, arg, false};

	run_locked(catalog, id, edit_now, &state);
	return state.is_done;
}

static void
assign_alias(ResourceHistory *history, void *arg)
{
	const ResourceAlias *alias = arg;
	int i = 0;

	while (i < history->naliases && !string_equal(history->aliases[i].name, alias->name))
		i++;
	if (i == history->naliases)
		(void) array_push(history->aliases, history->naliases);
	history->aliases[i] =
		(ResourceAlias){alias->name, history_version(history, alias->version)->number};
}

static void
remove_alias(ResourceHistory *history, void *arg)
{
	const ResourceAlias *alias = arg;

	for (int i = 0; i < history->naliases; i++)
	{
		if (string_equal(history->aliases[i].name, alias->name))
			history->aliases[i] = history->aliases[--history->naliases];
	}
}

void
resource_set_alias(Catalog *catalog, ResourceName id, const char *alias, const int *version)
{
	catalog_check_plain_name("alias", alias);
	if (!resource_edit_history(catalog, id, version ? assign_alias : remove_alias,
							   &(ResourceAlias){alias, version ? *version : 0}))
		fail_no_resource(id);
}

typedef struct Creation
{
	Catalog *catalog;
	const Resource *resource;
	const char *sha256; /* NULL if we did not store its file */
} Creation;

/* Somebody else may have begun the history meanwhile, knowing nothing of the file. */
static void
add_checksum(ResourceHistory *history, void *arg)
{
	const Creation *creation = arg;

	for (int i = 0; i < history->nversions; i++)
	{
		if (string_equal(history->versions[i].uri, creation->resource->uri))
		{
			history->versions[i].size = creation->resource->size;
			history->versions[i].sha256 = creation->sha256;
		}
	}
}

/* This has to follow the entry, whose time of creation is part of the history's name. */
static void
record_creation(void *arg)
{
	Creation *creation = arg;
	Catalog *catalog = creation->catalog;
	const Resource *entry;

	if (creation->sha256)
		resource_edit_history(catalog, creation->resource->id, add_checksum, creation);
	else if (resource_location(catalog) &&
			 (entry = resource_load(catalog, creation->resource->id)) != NULL)
		history_store_first(catalog, history_begin(catalog, entry));
}

static bool
create(Creation *creation)
{
	Failure failure;

	if (!entry_create(creation->catalog, creation->resource))
		return false;

	/* An entry without a history is version 1 all the same. */
	if (!failure_catch(record_creation, creation, &failure) && creation->sha256)
		warn_with(failure.detail, "could not record the checksum of resource \"%s\": %s",
				  creation->resource->id.name, failure.message);
	return true;
}

bool
resource_create(Catalog *catalog, const Resource *resource)
{
	return create(&(Creation){catalog, resource, NULL});
}

bool
resource_create_with_file(Catalog *catalog, NewFile *file)
{
	file->may_be_in_use = true;
	return create(&(Creation){catalog, file->resource, file->sha256});
}

typedef struct Switch
{
	Catalog *catalog;
	ResourceName id;
	ResourceUpdate update;
	const char *sha256;
	const int *restored; /* if set, the version that supplies the URI, size and checksum */

	const Resource *before; /* the entry */
	const Resource *after;
	bool has_asked_catalog;
	ChangeOutcome outcome;
	ResourceVersion version; /* the new one */
	Failure failure;
} Switch;

static void
take_restored_file(Switch *change, const ResourceHistory *history)
{
	const ResourceVersion *old = history_version(history, *change->restored);
	FileStatus status;

	/* Any other may be where only another engine can reach it. */
	if (stored_file_is_ours(change->catalog, old->uri) &&
		!file_stat(change->catalog->io, old->uri, &status))
		fail(FAIL_MISSING_FILE, "file \"%s\" of version %d of resource \"%s\" does not exist",
			 old->uri, old->number, change->id.name);
	change->update.uri = old->uri;
	change->update.size = old->size;
	change->update.modified_millis = old->size >= 0 ? old->created_millis : 0;
	change->sha256 = old->sha256;
}

static void
replace_entry(void *arg)
{
	Switch *change = arg;

	change->outcome = entry_replace(change->catalog, change->before, change->after);
}

/* Unless the catalog answers, the request may yet land, so the lock must be left to expire. */
static void
switch_entry(Switch *change)
{
	Failure failure;

	if (!change->catalog->ops->resources->exclusively)
		lease_begin_remote_write();
	change->has_asked_catalog = true;

	bool succeeded = failure_catch(replace_entry, change, &failure);

	if (succeeded || (failure.kind != FAIL_UNREACHABLE && failure.kind != FAIL_IO))
		lease_end_write();
	if (!succeeded)
		failure_raise(&failure);
}

static void
switch_now(void *arg)
{
	Switch *change = arg;
	Catalog *catalog = change->catalog;
	const Resource *current = resource_load(catalog, change->id);

	if (!current)
		return;

	ResourceHistory *history = history_read(catalog, current);

	if (change->restored)
		take_restored_file(change, history);

	const Resource *after = resource_apply(catalog, current, &change->update);
	bool moves = !string_equal(after->uri, current->uri);

	change->version = (ResourceVersion){
		.number = history_current(history)->number + 1,
		.uri = after->uri,
		.size = after->size,
		.sha256 = change->sha256,
		.created_millis = clock_millis(),
		.created_by = catalog->config.role,
	};
	if (change->sha256)
		change->version.size = change->update.size;
	history_describe_file(history, &change->version);
	if (moves)
	{
		history->pending = change->version;
		history_store(history);
	}
	change->before = current;
	change->after = after;
	switch_entry(change);
	if (change->outcome != CHANGE_NO_TARGET && (moves || change->restored))
	{
		history_append(history, change->version);
		history_store(history);
	}
}

static void
switch_locked(void *arg)
{
	Switch *change = arg;

	run_locked(change->catalog, change->id, switch_now, change);
}

/* False, with the failure set, unless the outcome holds. */
static bool
try_switch(Switch *change)
{
	/* Once the entry is switched, the version exists even if the last write fails. */
	return failure_catch(switch_locked, change, &change->failure) || change->outcome == CHANGE_MADE;
}

bool
resource_switch_to_file(Catalog *catalog, NewFile *file)
{
	const Resource *resource = file->resource;
	Switch change = {
		.catalog = catalog,
		.id = resource->id,
		.update = {.uri = resource->uri,
				   .size = resource->size,
				   .modified_millis = resource->modified_millis,
				   .sets_comment = resource->comment != NULL,
				   .comment = resource->comment},
		.sha256 = file->sha256,
	};
	bool succeeded = try_switch(&change);

	file->may_be_in_use |= change.has_asked_catalog;
	if (!succeeded)
		failure_raise(&change.failure);
	return change.outcome != CHANGE_NO_TARGET;
}

ResourceVersion
resource_restore(Catalog *catalog, ResourceName id, int version)
{
	Switch change = {.catalog = catalog, .id = id, .restored = &version};

	if (!try_switch(&change))
		failure_raise(&change.failure);
	if (change.outcome == CHANGE_NO_TARGET)
		fail_no_resource(id);
	return change.version;
}

ChangeOutcome
resource_alter(Catalog *catalog, ResourceName id, const ResourceUpdate *update)
{
	Switch change = {.catalog = catalog, .id = id, .update = *update};

	if (!update->uri || !resource_location(catalog))
		return entry_alter(catalog, id, update);
	if (try_switch(&change))
		return change.outcome;
	if (change.has_asked_catalog || !history_is_off_limits(&change.failure))
		failure_raise(&change.failure);

	/* Who may change the entry but not the history does so as any other client would. */
	ChangeOutcome outcome = entry_alter(catalog, id, update);

	if (outcome == CHANGE_MADE)
		warn_with(change.failure.detail, "could not record the new version of resource \"%s\": %s",
				  id.name, change.failure.message);
	return outcome;
}
