/*
 * definitions.c
 *	  The functions and views that a catalog keeps for other engines.
 */
#include "catalog/definitions.h"

#include "base/memory.h"
#include "catalog/admin_ops.h"

#define FUNCTION_MEMBERS "definitions inputParams returnParams deterministic comment options"

struct DefinitionCursor
{
	Catalog *catalog;
	DefinitionKind kind;
	NameFilter database_filter;
	NameFilter name_filter;
	StringList databases;
	int next_database;
	Arena *arena; /* for the database before that one */
	const Json *items;
	int next_item;
	Definition current;
};

DefinitionCursor *
definition_cursor_open(Catalog *catalog, DefinitionKind kind, NameFilter database, NameFilter name)
{
	DefinitionCursor *cursor = mem_new(DefinitionCursor);

	*cursor = (DefinitionCursor){catalog, kind, database, .name_filter = name,
								 .arena = arena_create("paimon_fdw definitions")};
	if (catalog->ops->list_definitions)
		cursor->databases = catalog_list_databases(catalog, database.prefix);
	return cursor;
}

static void
enter_next_database(DefinitionCursor *cursor)
{
	const char *database = cursor->databases.items[cursor->next_database++];

	cursor->current.database = database;
	cursor->items = NULL;
	cursor->next_item = 0;
	arena_reset(cursor->arena);

	Arena *caller = arena_switch(cursor->arena);

	if (name_filter_accepts(cursor->database_filter, database) && catalog_name_is_usable(database))
		cursor->items = cursor->catalog->ops->list_definitions(
			cursor->catalog, cursor->kind, database, cursor->name_filter.prefix);
	arena_switch(caller);
}

const Definition *
definition_cursor_next(DefinitionCursor *cursor)
{
	Definition *current = &cursor->current;

	do
	{
		check_interrupts();
		while (cursor->next_item == json_length(cursor->items))
		{
			if (cursor->next_database == cursor->databases.count)
				return NULL;
			enter_next_database(cursor);
		}
		current->json = json_item(cursor->items, cursor->next_item++);
		current->name = json_require_string(current->json, "name");
	} while (!name_filter_accepts(cursor->name_filter, current->name));
	current->audit = audit_from_json(current->json);
	return current;
}

static void
add_files(FunctionFiles *files, const Definition *function)
{
	const Json *definitions = json_member(function->json, "definitions");
	StringList engines = json_keys(definitions);

	for (int i = 0; i < engines.count; i++)
	{
		const Json *list = json_member(json_member(definitions, engines.items[i]), "fileResources");

		for (int j = 0; j < json_length(list); j++)
		{
			const char *uri = string_copy(json_require_string(json_item(list, j), "uri"));

			check_interrupts();
			*array_push(files->items, files->count) = (FunctionFile){
				function->database, string_copy(function->name), location_spellings(uri)};
		}
	}
}

FunctionFiles
catalog_function_files(Catalog *catalog)
{
	NameFilter all = {"", false};
	DefinitionCursor *cursor = definition_cursor_open(catalog, DEFINITION_FUNCTION, all, all);
	FunctionFiles files = {0};

	for (const Definition *function; (function = definition_cursor_next(cursor)) != NULL;)
	{
		ErrorScope scope;

		error_scope_enter(&scope, "catalog's entry for function", function->name);
		add_files(&files, function);
		error_scope_leave(&scope);
	}
	return files;
}

/* A function that is being put together, as the request to create it. */
typedef struct NewFunction
{
	const Json *given;
	const Resource **files;
	int nfiles;
	bool has_placed_files;
	Json *body;
} NewFunction;

/* Flink and Spark each read only their own spelling of a type, and neither has one for Python. */
static Json *
file_resource(const Resource *file, const char *engine)
{
	Json *json = json_new_object();
	const char *type = string_equal(file->type, "py") ? "file" : file->type;

	if (string_equal(engine, "flink"))
		type = string_equal(type, "jar")	   ? "JAR"
			   : string_equal(type, "archive") ? "ARCHIVE"
											   : "FILE";
	json_put(json, "resourceType", json_new_string(type));
	json_put(json, "uri", json_new_string(file->uri));
	return json;
}

static Json *
build_definition(NewFunction *function, const char *engine, const Json *given)
{
	const char *type = json_require_string(given, "type");
	Json *definition = json_parse(bytes_of_string(json_format(given)));

	if (string_equal(type, "sql") || string_equal(type, "lambda"))
	{
		json_require_string(given, "definition");
		return definition;
	}
	require_intact(string_equal(type, "file"), "\"type\" must be file, sql or lambda");

	const Json *listed = json_member(given, "fileResources");
	Json *files = json_new_array();

	for (int i = 0; i < json_length(listed); i++)
	{
		json_require_string(json_item(listed, i), "resourceType");
		json_require_string(json_item(listed, i), "uri");
		json_append(files, json_item(listed, i));
	}
	for (int i = 0; i < function->nfiles; i++)
		json_append(files, file_resource(function->files[i], engine));
	json_put(definition, "fileResources", files);
	function->has_placed_files = true;
	return definition;
}

static const Json *
checked_parameters(const Json *function, const char *key)
{
	const Json *parameters = json_member(function, key);

	for (int i = 0; i < json_length(parameters); i++)
	{
		json_require_string(json_item(parameters, i), "name");
		json_require(json_item(parameters, i), "type");
	}
	return parameters;
}

/* The JSON readers call what is amiss FAIL_DAMAGED, and so does this. */
static void
build_function(void *arg)
{
	NewFunction *function = arg;
	const Json *whole = json_member(function->given, "definitions") ? function->given : NULL;
	const Json *given = json_member(whole, "definitions");
	StringList engines = whole ? json_keys(given) : string_split("flink spark", ' ');
	StringList members = json_keys(whole);
	Properties options = json_get_properties(whole, "options");
	Json *definitions = json_new_object();
	Json *body = function->body;

	for (int i = 0; i < members.count; i++)
		require_intact(string_list_find(string_split(FUNCTION_MEMBERS, ' '), members.items[i]) >= 0,
					   "member \"%s\" is unknown", members.items[i]);
	for (int i = 0; i < engines.count; i++)
	{
		const char *engine = engines.items[i];

		check_interrupts();
		json_put(definitions, engine,
				 build_definition(function, engine,
								  whole ? json_member(given, engine) : function->given));
	}
	require_intact(function->nfiles == 0 || function->has_placed_files,
				   "resources need a definition of type \"file\"");
	json_put(body, "inputParams", checked_parameters(whole, "inputParams"));
	json_put(body, "returnParams", checked_parameters(whole, "returnParams"));
	json_put(body, "deterministic",
			 json_new_boolean(json_get_boolean(whole, "deterministic", true)));
	json_put(body, "definitions", definitions);
	json_put(body, "comment", json_new_string(json_get_string(whole, "comment", NULL)));
	json_put(body, "options", json_new_properties(&options));
}

static void
require_functions(const Catalog *catalog, const char *database)
{
	file_io_require_writable(catalog->io);
	catalog_check_name("database", database);
	if (!catalog->ops->admin->create_function)
		fail_with(FAIL_UNSUPPORTED, "Only a REST catalog keeps functions.", NULL,
				  "the catalog of server \"%s\" does not support functions",
				  catalog->config.policy.server);
}

bool
catalog_create_function(Catalog *catalog, const char *database, const char *name, const Json *json,
						const Resource **files, int nfiles)
{
	NewFunction function = {json, files, nfiles, false, json_new_object()};
	Failure failure;

	require_functions(catalog, database);
	catalog_check_plain_name("function", name);
	json_put(function.body, "name", json_new_string(name));
	if (!failure_catch(build_function, &function, &failure))
		fail_with(
			FAIL_BAD_ARGUMENT, NULL,
			"Give one definition, with a \"type\", or a function, with \"definitions\" by engine.",
			"invalid definition of function \"%s\": %s", name, failure.message);
	return catalog->ops->admin->create_function(catalog, database, name, function.body);
}

bool
catalog_drop_function(Catalog *catalog, const char *database, const char *name)
{
	require_functions(catalog, database);
	catalog_check_name("function", name);
	return catalog->ops->admin->drop_function(catalog, database, name);
}
