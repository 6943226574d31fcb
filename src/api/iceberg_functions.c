/*
 * iceberg_functions.c
 *	  paimon.import_iceberg, and the functions that show and commit Iceberg-style metadata.
 *
 * To be shown, the file is parsed as jsonb, whose numbers keep every digit of an unsigned
 * 64-bit id.  Members are named here as Iceberg names them; DataShard has
 * underscores for the hyphens.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/varlena.h"

#include "api/api.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/pg_encoding.h"
#include "fdw/import/definition.h"
#include "iceberg/iceberg_dir.h"
#include "iceberg/iceberg_metadata.h"
#include "iceberg/metadata_commit.h"

PG_FUNCTION_INFO_V1(paimon_iceberg_metadata);
PG_FUNCTION_INFO_V1(paimon_iceberg_snapshots);
PG_FUNCTION_INFO_V1(paimon_iceberg_history);
PG_FUNCTION_INFO_V1(paimon_iceberg_commit);
PG_FUNCTION_INFO_V1(paimon_import_iceberg);

typedef struct Metadata
{
	const char *uri;
	Jsonb *document;
	JsonbContainer *list; /* the array whose items are being returned; may be NULL */
	uint32 next_item;
} Metadata;

static NORETURN void
fail_malformed(const char *uri, const char *detail)
{
	fail_with(FAIL_DAMAGED, detail, NULL, "\"%s\" is not a valid metadata file", uri);
}

static Jsonb *
parse_document(IcebergFile file)
{
	MemoryContext context = CurrentMemoryContext;
	Datum volatile document = 0;

	if (utf8_valid_length(file.text) < file.text.length)
		fail_malformed(file.uri, "It is not UTF-8 text.");

	const char *text = string_to_server(string_of_bytes(file.text));

	PG_TRY();
	{
		document = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));
	}
	PG_CATCH();
	{
		/* Report bad JSON as a damaged file, not as a bad argument. */
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);

		const ErrorData *error = CopyErrorData();

		FlushErrorState();
		fail_malformed(file.uri, string_from_server(error->detail));
	}
	PG_END_TRY();
	return DatumGetJsonbP(document);
}

/* NULL if the member is absent or null.  jbvObject and jbvArray stand for containers. */
static JsonbValue *
member(const Metadata *metadata, JsonbContainer *object, const char *name, enum jbvType type)
{
	int length = (int) strlen(name);
	JsonbValue *value = getKeyJsonValueFromContainer(object, name, length, NULL);

	if (!value)
	{
		char *respelled = pstrdup(name);

		for (char *c = respelled; (c = strchr(c, '-')) != NULL;)
			*c = '_';
		value = getKeyJsonValueFromContainer(object, respelled, length, NULL);
	}
	if (!value || value->type == jbvNull)
		return NULL;

	enum jbvType found = value->type;

	if (found == jbvBinary)
		found = JsonContainerIsObject(value->val.binary.data) ? jbvObject : jbvArray;
	if (found != type)
		fail_malformed(metadata->uri, string_format("Member \"%s\" has the wrong type.", name));
	return value;
}

static JsonbContainer *
container_member(const Metadata *metadata, JsonbContainer *object, const char *name,
				 enum jbvType type)
{
	JsonbValue *value = member(metadata, object, name, type);

	return value ? value->val.binary.data : NULL;
}

static Numeric
number_member(const Metadata *metadata, JsonbContainer *object, const char *name, bool is_required)
{
	JsonbValue *value = member(metadata, object, name, jbvNumeric);

	if (!value && is_required)
		fail_malformed(metadata->uri, string_format("Member \"%s\" is missing.", name));
	return value ? value->val.numeric : NULL;
}

static int64
integer_of(const Metadata *metadata, Numeric number)
{
	const char *digits = numeric_normalize(number);
	int64_t integer;

	if (!text_parse_integer(digits, &integer))
		fail_malformed(metadata->uri, string_format("%.40s is not a 64-bit integer.", digits));
	return integer;
}

static bool
numbers_equal(Numeric a, Numeric b)
{
	return a && b &&
		   DatumGetBool(DirectFunctionCall2(numeric_eq, NumericGetDatum(a), NumericGetDatum(b)));
}

static const char *
arg_location(FunctionCallInfo fcinfo)
{
	return string_trim(arg_string(fcinfo, 1));
}

static Metadata *
load_metadata(FunctionCallInfo fcinfo)
{
	FileIO *io = catalog_file_io(arg_catalog(fcinfo, 0));
	IcebergFile file = iceberg_load(io, arg_location(fcinfo));
	Metadata *metadata = mem_new(Metadata);

	metadata->uri = file.uri;
	metadata->document = parse_document(file);
	if (!JB_ROOT_IS_OBJECT(metadata->document))
		fail_malformed(file.uri, "It is not a JSON object.");
	number_member(metadata, &metadata->document->root, "format-version", true);
	return metadata;
}

static JsonbContainer *
next_object(Metadata *metadata)
{
	JsonbValue *item = metadata->list
						   ? getIthJsonbValueFromContainer(metadata->list, metadata->next_item++)
						   : NULL;

	if (item && (item->type != jbvBinary || !JsonContainerIsObject(item->val.binary.data)))
		fail_malformed(metadata->uri, "A snapshot or log entry is not an object.");
	return item ? item->val.binary.data : NULL;
}

static void
add_id(ResultRow *row, Numeric id)
{
	if (id && !numbers_equal(id, int64_to_numeric(NO_SNAPSHOT)))
		row_add(row, NumericGetDatum(id));
	else
		row_add_null(row);
}

static void
add_time(ResultRow *row, const Metadata *metadata, JsonbContainer *object)
{
	row_add_time(row, integer_of(metadata, number_member(metadata, object, "timestamp-ms", true)));
}

static void
add_text(ResultRow *row, const JsonbValue *string)
{
	if (string)
		row_add(row, PointerGetDatum(
						 cstring_to_text_with_len(string->val.string.val, string->val.string.len)));
	else
		row_add_null(row);
}

Datum
paimon_iceberg_metadata(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(load_metadata(fcinfo)->document);
}

static void *
begin_snapshots(FunctionCallInfo fcinfo)
{
	Metadata *metadata = load_metadata(fcinfo);

	metadata->list = container_member(metadata, &metadata->document->root, "snapshots", jbvArray);
	return metadata;
}

static bool
next_snapshot(void *state, ResultRow *row)
{
	Metadata *metadata = state;
	JsonbContainer *snapshot = next_object(metadata);

	if (!snapshot)
		return false;

	Numeric id = number_member(metadata, snapshot, "snapshot-id", true);
	Numeric current =
		number_member(metadata, &metadata->document->root, "current-snapshot-id", false);
	Numeric schema_id = number_member(metadata, snapshot, "schema-id", false);
	JsonbValue *summary = member(metadata, snapshot, "summary", jbvObject);
	JsonbValue *operation = member(metadata, snapshot, "operation", jbvString);

	if (!operation && summary)
		operation = member(metadata, summary->val.binary.data, "operation", jbvString);

	add_id(row, id);
	add_id(row, number_member(metadata, snapshot, "parent-snapshot-id", false));
	add_time(row, metadata, snapshot);
	add_text(row, operation);
	row_add_size(row, schema_id ? integer_of(metadata, schema_id) : -1);
	add_text(row, member(metadata, snapshot, "manifest-list", jbvString));
	if (summary)
		row_add(row, JsonbPGetDatum(JsonbValueToJsonb(summary)));
	else
		row_add_null(row);
	row_add(row, BoolGetDatum(numbers_equal(id, current)));
	return true;
}

Datum
paimon_iceberg_snapshots(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_snapshots, next_snapshot);
}

/* Paimon's export keeps no log, but there each snapshot became current when it was made. */
static void *
begin_history(FunctionCallInfo fcinfo)
{
	Metadata *metadata = begin_snapshots(fcinfo);
	JsonbContainer *log =
		container_member(metadata, &metadata->document->root, "snapshot-log", jbvArray);

	if (log)
		metadata->list = log;
	return metadata;
}

static bool
next_log_entry(void *state, ResultRow *row)
{
	Metadata *metadata = state;
	JsonbContainer *entry = next_object(metadata);

	if (!entry)
		return false;
	add_time(row, metadata, entry);
	add_id(row, number_member(metadata, entry, "snapshot-id", true));
	return true;
}

Datum
paimon_iceberg_history(PG_FUNCTION_ARGS)
{
	return rows_result(fcinfo, begin_history, next_log_entry);
}

/* NULL for a NULL. */
static const char *
arg_json_text(FunctionCallInfo fcinfo, int position)
{
	if (PG_ARGISNULL(position))
		return NULL;

	Jsonb *document = PG_GETARG_JSONB_P(position);

	return string_from_server(JsonbToCString(NULL, &document->root, (int) VARSIZE(document)));
}

Datum
paimon_iceberg_commit(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("paimon.iceberg_commit()");
	arg_require(fcinfo, 3);

	/* Its lock and its parsed documents go with the arena, however long the statement lasts. */
	Arena *arena = arena_create("paimon iceberg commit");
	Arena *caller = arena_switch(arena);
	FileIO *io = catalog_file_io(arg_catalog(fcinfo, 0));
	int64 version = iceberg_commit(io, arg_location(fcinfo), arg_json_text(fcinfo, 2),
								   arg_json_text(fcinfo, 3));

	arena_switch(caller);
	arena_delete(arena);
	PG_RETURN_INT64(version);
}

Datum
paimon_import_iceberg(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("paimon.import_iceberg()");
	arg_require(fcinfo, 2);

	Oid serverid = arg_server(fcinfo, 0);
	const RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(2)));
	Oid namespace = RangeVarGetCreationNamespace(name);
	Properties options = {0};

	properties_set(&options, "iceberg_location", uri_normalize(arg_location(fcinfo)));

	const Source *source =
		source_open_named(source_name_from_options(serverid, &options), GetUserId(), NULL);

	require_definable(source);
	foreign_table_create(source, get_namespace_name(namespace), name->relname, &options);
	PG_RETURN_OID(get_relname_relid(name->relname, namespace));
}
