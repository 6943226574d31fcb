/*
 * rest_admin.c
 *	  Creating and dropping databases, tables, tags, branches and functions through a REST catalog.
 *
 * What becomes of the files is up to the catalog; we touch none.  A request
 * whose reply was lost is not repeated, since the name may by then belong to
 * someone else's object.
 */
#include "catalog/admin_ops.h"
#include "catalog/rest/rest_client.h"

#define CONFLICT 409
#define DOUBT_HINT "The request may have been carried out. Check that before you repeat it."

typedef struct Change
{
	Catalog *catalog;
	RestCall call;
	RestReply reply;
} Change;

static void
send_change(void *arg)
{
	Change *change = arg;

	change->reply = rest_try(change->catalog, &change->call);
}

/* A POST if there is a body, and else a DELETE.  Raises if its outcome is not known. */
static Change
make_change(Catalog *catalog, StringList path, const Json *body, const char *action)
{
	Change change = {
		.catalog = catalog,
		.call = {body ? "POST" : "DELETE", path, .body = body, .action = action,
				 .at_most_once = true},
	};
	Failure failure;

	if (!failure_catch(send_change, &change, &failure))
	{
		if (failure.kind == FAIL_UNREACHABLE)
			failure.hint =
				failure.hint ? string_format("%s %s", DOUBT_HINT, failure.hint) : DOUBT_HINT;
		failure_raise(&failure);
	}

	/* A 503 is retried, and if it came from a gateway, we may have run into our own work. */
	RestReply reply = change.reply;
	bool is_needless = reply.code == CONFLICT || rest_reply_is_missing(reply);
	bool is_failure = http_is_outage(reply.code) && !rest_reply_is_refusal(reply);

	if (is_failure || (is_needless && reply.was_repeated))
		fail_with(FAIL_IO, reply.detail, DOUBT_HINT, "could not %s", action);
	return change;
}

static bool
was_created(Change change)
{
	if (change.reply.code == CONFLICT)
		return false;
	rest_expect(change.catalog, &change.call, change.reply);
	return true;
}

static bool
send_drop(Catalog *catalog, StringList path, const char *action)
{
	Change change = make_change(catalog, path, NULL, action);

	if (rest_reply_is_missing(change.reply))
		return false;
	rest_expect(catalog, &change.call, change.reply);
	return true;
}

static bool
rest_create_database(Catalog *catalog, const char *name)
{
	Json *body = json_new_object();

	json_put(body, "name", json_new_string(name));
	json_put(body, "options", json_new_object());
	return was_created(make_change(catalog, REST_PATH("databases"), body,
								   string_format("create Paimon database \"%s\"", name)));
}

/* The route has no flag: it always cascades. */
static bool
rest_drop_database(Catalog *catalog, const char *name, bool cascade)
{
	return send_drop(catalog, REST_PATH("databases", name),
					 string_format("drop Paimon database \"%s\"", name));
}

static Json *
identifier_json(const char *database, const char *table)
{
	Json *identifier = json_new_object();

	json_put(identifier, "database", json_new_string(database));
	json_put(identifier, "object", json_new_string(table));
	return identifier;
}

static bool
rest_create_table(Catalog *catalog, TableName name, const TableSchema *schema)
{
	Json *body = json_new_object();

	json_put(body, "identifier", identifier_json(name.database, name.table));
	json_put(body, "schema", schema->json);

	Change change = make_change(catalog, REST_PATH("databases", name.database, "tables"), body,
								rest_action_on("create", name));

	if (rest_reply_is_missing(change.reply))
		fail_no_database(name.database, change.reply.detail);
	return was_created(change);
}

static bool
rest_drop_table(Catalog *catalog, TableName name)
{
	return send_drop(catalog, REST_PATH("databases", name.database, "tables", name.table),
					 rest_action_on("drop", name));
}

/* The catalog applies the actions to whichever schema is then its newest, so no race is lost. */
static bool
rest_alter_table(const CatalogTable *table, const SchemaUpdate *update)
{
	Json *body = json_new_object();

	json_put(body, "changes", update->actions);

	Change change = make_change(table->catalog, REST_PATH(TABLE_SEGMENTS(table->name)), body,
								rest_action_on("alter", table->name));

	rest_expect(table->catalog, &change.call, change.reply);
	return true;
}

static bool
rest_rename_table(const CatalogTable *table, const char *new_name)
{
	Json *body = json_new_object();

	json_put(body, "source", identifier_json(table->name.database, table->name.table));
	json_put(body, "destination", identifier_json(table->name.database, new_name));
	return was_created(make_change(table->catalog, REST_PATH("tables", "rename"), body,
								   rest_action_on("rename", table->name)));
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
	return was_created(
		make_change(table->catalog, REST_PATH(TABLE_SEGMENTS(name), "tags"), body,
					rest_action_on(string_format("create tag \"%s\" of", tag), name)));
}

static bool
rest_drop_tag(const CatalogTable *table, const char *tag)
{
	TableName name = table->name;

	return send_drop(table->catalog, REST_PATH(TABLE_SEGMENTS(name), "tags", tag),
					 rest_action_on(string_format("drop tag \"%s\" of", tag), name));
}

static bool
rest_create_branch(const CatalogTable *table, const char *branch, const char *tag)
{
	TableName name = table->name;
	Json *body = json_new_object();

	json_put(body, "branch", json_new_string(branch));
	json_put(body, "fromTag", json_new_string(tag));
	return was_created(
		make_change(table->catalog, REST_PATH(TABLE_SEGMENTS(name), "branches"), body,
					rest_action_on(string_format("create branch \"%s\" of", branch), name)));
}

static bool
rest_drop_branch(const CatalogTable *table, const char *branch)
{
	TableName name = table->name;

	return send_drop(table->catalog, REST_PATH(TABLE_SEGMENTS(name), "branches", branch),
					 rest_action_on(string_format("drop branch \"%s\" of", branch), name));
}

/* With fromSnapshot, the catalog refuses if it would discard more than we have announced. */
static void
rest_roll_back(const CatalogTable *table, const Rewind *rewind)
{
	Json *instant = json_new_object();
	Json *body = json_new_object();

	json_put(instant, "type", json_new_string(rewind->has_base ? "snapshot" : "tag"));
	if (rewind->has_base)
		json_put(instant, "snapshotId", json_new_integer(rewind->base->id));
	else
		json_put(instant, "tagName", json_new_string(rewind->base_tag));
	json_put(body, "instant", instant);
	json_put(body, "fromSnapshot", json_new_integer(rewind->latest_id));

	Change change = make_change(table->catalog, REST_PATH(TABLE_SEGMENTS(table->name), "rollback"),
								body, rest_action_on("roll back", table->name));

	rest_expect(table->catalog, &change.call, change.reply);
}

static bool
rest_fast_forward(const CatalogTable *table, const Rewind *rewind, const char *branch)
{
	TableName name = table->name;
	Change change =
		make_change(table->catalog, REST_PATH(TABLE_SEGMENTS(name), "branches", branch, "forward"),
					json_new_object(), rest_action_on("fast-forward", name));

	rest_expect(table->catalog, &change.call, change.reply);
	return true;
}

static bool
rest_create_function(Catalog *catalog, const char *database, const char *name, const Json *function)
{
	Change change = make_change(catalog, REST_PATH("databases", database, "functions"), function,
								string_format("create function \"%s.%s\"", database, name));

	/* If the database is there, then the route is not. */
	if (change.reply.code == 404)
	{
		catalog_load_database(catalog, database);
		fail_with(FAIL_UNSUPPORTED, change.reply.detail, NULL,
				  "the catalog of server \"%s\" does not support functions",
				  catalog->config.policy.server);
	}
	return was_created(change);
}

static bool
rest_drop_function(Catalog *catalog, const char *database, const char *name)
{
	return send_drop(catalog, REST_PATH("databases", database, "functions", name),
					 string_format("drop function \"%s.%s\"", database, name));
}

static const BranchOps rest_branches = {
	.create = rest_create_branch,
	.drop = rest_drop_branch,
	.roll_back = rest_roll_back,
	.fast_forward = rest_fast_forward,
};

const AdminOps rest_admin = {
	.create_database = rest_create_database,
	.drop_database = rest_drop_database,
	.create_table = rest_create_table,
	.drop_table = rest_drop_table,
	.alter_table = rest_alter_table,
	.rename_table = rest_rename_table,
	.create_tag = rest_create_tag,
	.drop_tag = rest_drop_tag,
	.branches = &rest_branches,
	.create_function = rest_create_function,
	.drop_function = rest_drop_function,
};
