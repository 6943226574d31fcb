/*
 * resource.c
 *	  The rules for resources, which are the same in every kind of catalog.
 *
 * Paimon's rules for names are applied only to what we create, so that an entry
 * which another client got wrong can still be listed, read and dropped.
 */
#include "catalog/resource/resource_store.h"

#include "base/memory.h"

/* The start of the year 10000. */
#define END_OF_TIME_MILLIS INT64_C(253402300800000)

static const ResourceStore *
store_of(const Catalog *catalog)
{
	return catalog->ops->resources;
}

void
fail_no_resource(ResourceName id)
{
	fail(FAIL_NOT_FOUND, "resource \"%s\" does not exist in Paimon database \"%s\"", id.name,
		 id.database);
}

void
fail_resource_exists(ResourceName id)
{
	fail(FAIL_EXISTS, "resource \"%s\" already exists in Paimon database \"%s\"", id.name,
		 id.database);
}

void
resource_check_id(ResourceName id)
{
	catalog_check_name("database", id.database);
	catalog_check_name("resource", id.name);
}

static const char *
checked_type(const char *name, const char *spelling)
{
	const char *type = string_lower(string_trim(spelling));

	if (string_list_find(string_split("file jar py archive", ' '), type) < 0)
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Use file, jar, py or archive.",
				  "invalid resource type \"%s\"", spelling);
	if ((string_equal(type, "jar") || string_equal(type, "py")) &&
		!string_ends_with(name, string_format(".%s", type)))
		fail(FAIL_BAD_ARGUMENT, "the name of %s resource \"%s\" must end in \".%s\"", type, name,
			 type);
	return type;
}

/* Any scheme will do, since the resource may be meant for another engine. */
static const char *
checked_uri(ResourceName id, const char *uri)
{
	uri = string_trim(uri);
	if (uri[0] == '\0')
		fail(FAIL_BAD_ARGUMENT, "the URI of resource \"%s\" must not be empty", id.name);
	return uri;
}

static void
check_properties(const Catalog *catalog, const Properties *properties)
{
	if (properties->count > 0 && !store_of(catalog)->has_properties)
		fail_with(FAIL_UNSUPPORTED, "The REST protocol has no place for them.", NULL,
				  "resources of server \"%s\" cannot have properties",
				  catalog->config.policy.server);
}

Resource *
resource_copy(const Resource *resource)
{
	Resource *copy = mem_copy(resource, sizeof(Resource));
	const char **strings[] = {&copy->id.database,
							  &copy->id.name,
							  &copy->type,
							  &copy->uri,
							  &copy->comment,
							  &copy->audit.owner,
							  &copy->audit.created_by,
							  &copy->audit.updated_by};

	for (int i = 0; i < COUNT_OF(strings); i++)
		*strings[i] = string_copy(*strings[i]);
	copy->properties = properties_copy(&resource->properties);
	return copy;
}

const char *
resource_properties_json(const Resource *resource)
{
	const Properties *properties = &resource->properties;

	return properties->count > 0 ? json_format(json_new_properties(properties)) : NULL;
}

Resource *
resource_prepare(const Catalog *catalog, const Resource *resource)
{
	Resource *prepared = resource_copy(resource);

	catalog_check_plain_name("resource", resource->id.name);
	resource_check_id(resource->id);
	check_properties(catalog, &resource->properties);
	prepared->type = checked_type(resource->id.name, resource->type);
	prepared->uri = checked_uri(resource->id, resource->uri);
	return prepared;
}

static void
require_as_seen(ResourceName id, const char *what, const char *current, const char *seen)
{
	if (!string_equal(current, seen))
		fail_with(FAIL_CONFLICT, string_format("Its %s is no longer the one that was read.", what),
				  "Try again.",
				  "resource \"%s\" in Paimon database \"%s\" was changed concurrently", id.name,
				  id.database);
}

void
resource_require_same_uri(const Resource *current, const Resource *seen)
{
	require_as_seen(current->id, "URI", current->uri, seen->uri);
}

static void
require_no_conflict(const Resource *current, const ResourceUpdate *update)
{
	const Resource *seen = update->seen;

	if (update->uri)
		resource_require_same_uri(current, seen);
	if (update->sets_comment)
		require_as_seen(current->id, "comment", current->comment, seen->comment);
	for (int i = 0; i < update->properties.count; i++)
	{
		const char *key = update->properties.items[i].key;

		check_interrupts();
		require_as_seen(current->id, string_format("property \"%s\"", key),
						properties_get(&current->properties, key, NULL),
						properties_get(&seen->properties, key, NULL));
	}
}

Resource *
resource_apply(const Catalog *catalog, const Resource *current, const ResourceUpdate *update)
{
	Resource *after = resource_copy(current);

	check_properties(catalog, &update->properties);
	if (update->seen)
		require_no_conflict(current, update);
	if (update->uri)
		after->uri = checked_uri(current->id, update->uri);
	if (!string_equal(after->uri, current->uri))
	{
		after->size = update->modified_millis != 0 ? update->size : UNKNOWN_SIZE;
		after->modified_millis = update->modified_millis;
	}
	if (update->sets_comment)
		after->comment = update->comment;
	for (int i = 0; i < update->properties.count; i++)
		properties_set(&after->properties, update->properties.items[i].key,
					   update->properties.items[i].value);
	return after;
}

ResourceUpdate
resource_difference(const Resource *before, const Resource *after)
{
	ResourceUpdate update = {
		.uri = string_equal(before->uri, after->uri) ? NULL : after->uri,
		.sets_comment = !string_equal(before->comment, after->comment),
		.comment = after->comment,
		.seen = before,
	};
	Properties *changes = &update.properties;

	for (int i = 0; i < before->properties.count; i++)
	{
		const char *key = before->properties.items[i].key;

		check_interrupts();
		if (!properties_get(&after->properties, key, NULL))
			*array_push(changes->items, changes->count) = (Property){key, NULL};
	}
	for (int i = 0; i < after->properties.count; i++)
	{
		Property property = after->properties.items[i];

		check_interrupts();
		if (!string_equal(properties_get(&before->properties, property.key, NULL), property.value))
			*array_push(changes->items, changes->count) = property;
	}
	return update;
}

Resource *
resource_load(Catalog *catalog, ResourceName id)
{
	resource_check_id(id);
	return store_of(catalog)->load(catalog, id);
}

bool
entry_create(Catalog *catalog, const Resource *resource)
{
	file_io_require_writable(catalog->io);
	return store_of(catalog)->create(catalog, resource_prepare(catalog, resource));
}

typedef struct Change
{
	Catalog *catalog;
	ResourceName id;
	const ResourceUpdate *update;
	ChangeOutcome outcome;
} Change;

ChangeOutcome
entry_replace(Catalog *catalog, const Resource *current, const Resource *after)
{
	ResourceUpdate effect = resource_difference(current, after);

	if (!effect.uri && !effect.sets_comment && effect.properties.count == 0)
		return CHANGE_NEEDLESS;
	return store_of(catalog)->replace(catalog, current, after) ? CHANGE_MADE : CHANGE_NO_TARGET;
}

static void
alter_now(void *arg)
{
	Change *change = arg;
	Catalog *catalog = change->catalog;
	const Resource *current = store_of(catalog)->load(catalog, change->id);

	if (current)
		change->outcome =
			entry_replace(catalog, current, resource_apply(catalog, current, change->update));
}

static void
drop_now(void *arg)
{
	Change *change = arg;
	const ResourceStore *store = store_of(change->catalog);

	if (change->update->seen)
	{
		const Resource *current = store->load(change->catalog, change->id);

		if (!current)
			return;
		resource_require_same_uri(current, change->update->seen);
	}
	if (store->drop(change->catalog, change->id))
		change->outcome = CHANGE_MADE;
}

static ChangeOutcome
make_change(Catalog *catalog, ResourceName id, const ResourceUpdate *update, void (*action)(void *))
{
	Change change = {catalog, id, update, CHANGE_NO_TARGET};

	file_io_require_writable(catalog->io);
	resource_check_id(id);
	check_properties(catalog, &update->properties);
	if (store_of(catalog)->exclusively)
		store_of(catalog)->exclusively(catalog, id, action, &change);
	else
		action(&change);
	return change.outcome;
}

ChangeOutcome
entry_alter(Catalog *catalog, ResourceName id, const ResourceUpdate *update)
{
	return make_change(catalog, id, update, alter_now);
}

bool
entry_drop(Catalog *catalog, ResourceName id, const Resource *seen)
{
	return make_change(catalog, id, &(ResourceUpdate){.seen = seen}, drop_now) == CHANGE_MADE;
}

bool
resource_query_accepts(const ResourceQuery *query, ResourceName id)
{
	return name_filter_accepts(query->database, id.database) &&
		   name_filter_accepts(query->name, id.name);
}

static bool
is_unsatisfiable(NameFilter filter)
{
	return filter.is_exact && !catalog_name_is_usable(filter.prefix);
}

ResourceCursor *
resource_cursor_open(Catalog *catalog, ResourceQuery query)
{
	ResourceCursor *cursor = mem_alloc_zero(store_of(catalog)->cursor_size);

	query.database.prefix = string_copy(query.database.prefix);
	query.name.prefix = string_copy(query.name.prefix);
	*cursor =
		(ResourceCursor){catalog, query, arena_current(),
						 is_unsatisfiable(query.database) || is_unsatisfiable(query.name), false};
	return cursor;
}

const Resource *
resource_cursor_next(ResourceCursor *cursor)
{
	const Resource *resource =
		cursor->is_exhausted ? NULL : store_of(cursor->catalog)->next(cursor);

	cursor->is_exhausted |= resource == NULL;
	return resource;
}

/* A time before 1970 or after 9999 counts as unknown. */
static void
clear_impossible_time(int64_t *millis)
{
	if (*millis < 0 || *millis >= END_OF_TIME_MILLIS)
		*millis = 0;
}

Resource *
resource_from_json(ResourceName id, const Json *json)
{
	Resource *resource = mem_new(Resource);

	*resource = (Resource){
		.id = id,
		.type = string_lower(string_trim(json_require_string(json, "resourceType"))),
		.uri = json_require_string(json, "uri"),
		.comment = json_get_string(json, "comment", NULL),
		.size = json_get_integer(json, "size", UNKNOWN_SIZE),
		.modified_millis = json_get_integer(json, "lastModifiedTime", 0),
		.audit = audit_from_json(json),
		.properties = json_get_properties(json, "properties"),
	};
	clear_impossible_time(&resource->modified_millis);
	clear_impossible_time(&resource->audit.created_millis);
	clear_impossible_time(&resource->audit.updated_millis);
	return resource;
}
