/*
 * rest_admin.c
 *	  Creating and dropping databases, tables and tags through a REST catalog.
 *
 * The catalog does what it sees fit with the files; we touch none.  A request
 * whose reply was lost is not repeated, since the name may by then belong to
 * someone else's object.
 */
#include "catalog/admin_ops.h"
#include "catalog/rest_client.h"

#define CONFLICT 409

/* A POST if there is a body, and else a DELETE. */
static RestCall
change_call(StringList path, const Json *body, const char *action)
{
	return (RestCall){
		.method = body ? "POST" : "DELETE",
		.path = path,
		.body = body,
		.action = action,
		.at_most_once = true,
	};
}

static bool
was_created(Catalog *catalog, const RestCall *call, RestReply reply)
{
	if (reply.code == CONFLICT)
		return false;
	rest_expect(catalog, call, reply);
	return true;
}

static bool
drop(Catalog *catalog, StringList path, const char *action)
{
	RestCall call = change_call(path, NULL, action);
	RestReply reply = rest_try(catalog, &call);

	if (rest_reply_is_missing(reply))
		return false;
	rest_expect(catalog, &call, reply);
	return true;
}

static bool
rest_create_database(Catalog *catalog, const char *name)
{
	Json *body = json_new_object();

	json_put(body, "name", json_new_string(name));
	json_put(body, "options", json_new_object());

	RestCall call = change_call(REST_PATH("databases"), body,
								string_format("create Paimon database \"%s\"", name));

	return was_created(catalog, &call, rest_try(catalog, &call));
}

/* The route has no flag: it always cascades. */
static bool
rest_drop_database(Catalog *catalog, const char *name, bool cascade)
{
	return drop(catalog, REST_PATH("databases", name),
				string_format("drop Paimon database \"%s\"", name));
}

static bool
rest_create_table(Catalog *catalog, TableName name, const TableSchema *schema)
{
	Json *identifier = json_new_object();
	Json *body = json_new_object();

	json_put(identifier, "database", json_new_string(name.database));
	json_put(identifier, "object", json_new_string(name.table));
	json_put(body, "identifier", identifier);
	json_put(body, "schema", schema->json);

	RestCall call = change_call(REST_PATH("databases", name.database, "tables"), body,
								rest_action_on("create", name));
	RestReply reply = rest_try(catalog, &call);

	if (rest_reply_is_missing(reply))
		fail_no_database(name.database, reply.detail);
	return was_created(catalog, &call, reply);
}

static bool
rest_drop_table(Catalog *catalog, TableName name)
{
	return drop(catalog, REST_PATH("databases", name.database, "tables", name.table),
				rest_action_on("drop", name));
}

static bool
rest_create_tag(const CatalogTable *table, const char *tag, const TableSnapshot *snapshot,
				TimeZone zone)
{
	TableName name = table->name;
	const char *retained =
		properties_get(&table->schema->options, "tag.default-time-retained", NULL);
	Json *body = json_new_object();

	json_put(body, "tagName", json_new_string(tag));
	json_put(body, "snapshotId", json_new_integer(snapshot->id));
	json_put(body, "timeRetained", json_new_string(retained));

	RestCall call =
		change_call(REST_PATH("databases", name.database, "tables", rest_object_name(name), "tags"),
					body, rest_action_on(string_format("create tag \"%s\" of", tag), name));

	return was_created(table->catalog, &call, rest_try(table->catalog, &call));
}

static bool
rest_drop_tag(const CatalogTable *table, const char *tag)
{
	TableName name = table->name;

	return drop(
		table->catalog,
		REST_PATH("databases", name.database, "tables", rest_object_name(name), "tags", tag),
		rest_action_on(string_format("drop tag \"%s\" of", tag), name));
}

const AdminOps rest_admin = {
	.create_database = rest_create_database,
	.drop_database = rest_drop_database,
	.create_table = rest_create_table,
	.drop_table = rest_drop_table,
	.create_tag = rest_create_tag,
	.drop_tag = rest_drop_tag,
};
