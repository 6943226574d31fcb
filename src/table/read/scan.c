/*
 * scan.c
 *	  Setting up a scan: its columns, its rules and its branches.
 */
#include "table/read/scan.h"

#include "base/error.h"
#include "scan/system_fields.h"
#include "spec/row_kind.h"
#include "table/read/table_format.h"

bool
scan_view_find(const char *name, ScanView *view)
{
	static const char *const names[] = {
		[VIEW_AUDIT_LOG] = "audit_log",
		[VIEW_READ_OPTIMIZED] = "ro",
		[VIEW_ROW_TRACKING] = "row_tracking",
	};

	for (int i = VIEW_AUDIT_LOG; i < COUNT_OF(names); i++)
	{
		if (string_equal_any_case(name, names[i]))
		{
			*view = i;
			return true;
		}
	}
	return false;
}

static ReadRules
rules_of(const TableVersion *version)
{
	const char *stored = properties_get(&version->schema->options, "branch", NULL);

	if (branch_normalize(stored) && !string_equal(stored, version->table->name.branch))
		fail_with(FAIL_UNSUPPORTED, NULL, "Use the foreign table's option \"branch\" instead.",
				  "table option \"branch\" = \"%s\" is not supported", stored);

	ReadRules rules = read_rules_of(version->schema);

	/* A transaction's own files are at level 0 too. */
	rules.hides_level_0 &= !version->shows_level_0 && version->pending.count == 0;
	return rules;
}

const DataType *
scan_view_type(const TableVersion *version, ScanView view)
{
	const TableSchema *schema = version->schema;
	ReadRules rules = rules_of(version);
	Field *fields = NULL;
	int count = 0;

	if (view == VIEW_ROW_TRACKING && !rules.tracks_rows)
		fail(FAIL_UNSUPPORTED, "$row_tracking needs the table option \"row-tracking.enabled\"");

	if (view == VIEW_AUDIT_LOG)
	{
		*array_push(fields, count) = system_field(FIELD_ID_ROW_KIND);
		if (rules.engine != ENGINE_NONE &&
			properties_get_boolean(&schema->options, "table-read.sequence-number.enabled", false))
			*array_push(fields, count) = system_field(FIELD_ID_SEQUENCE_NUMBER);
	}
	for (int i = 0; i < schema->row_type->nfields; i++)
		*array_push(fields, count) = schema->row_type->fields[i];
	if (view == VIEW_ROW_TRACKING)
	{
		*array_push(fields, count) = system_field(FIELD_ID_ROW_ID);
		*array_push(fields, count) = system_field(FIELD_ID_SEQUENCE_NUMBER);
	}
	return type_row(fields, count);
}

/* What a predicate over the request's row type says about the primary key. */
static const Predicate *
key_part(const ScanRequest *request, const Predicate *predicate)
{
	const TableSchema *schema = request->version->schema;
	int *positions =
		type_positions(request->row_type, schema_project(schema, schema->primary_keys));

	for (int i = 0; i < request->row_type->nfields; i++)
		positions[i] = positions[i] < 0 ? -1 : i;
	return predicate_relocate(predicate, positions);
}

static BranchScan
branch_scan(const ScanRequest *request)
{
	const TableSchema *schema = request->version->schema;
	const DataType *row_type = request->row_type;
	const Predicate *key_predicate = key_part(request, request->predicate);
	StringList names = {0};

	for (int i = 0; i < row_type->nfields; i++)
	{
		if (type_find_field_id(schema->row_type, row_type->fields[i].id) >= 0)
			string_list_add(&names, row_type->fields[i].name);
	}

	BranchScan branch = {
		.request = *request,
		.rules = rules_of(request->version),
		.key_predicate = key_predicate,
		.skip.predicate = request->predicate,
		.key_skip.predicate = key_predicate,
	};

	/* With no column named, the catalog must still say whether the rows may be counted. */
	catalog_authorize_read(request->version->table, &names);
	if (request->version->format)
		branch.format_state = request->version->format->begin(request);
	return branch;
}

/* Branches number their fields independently, so the other's columns go by position. */
static BranchScan
other_branch_scan(const ScanRequest *request)
{
	const TableVersion *other = request->version->other_branch;
	const DataType *ours = request->version->schema->row_type;
	const DataType *theirs = other->schema->row_type;
	bool alike = ours->nfields == theirs->nfields;

	for (int i = 0; alike && i < ours->nfields; i++)
		alike = type_equal(ours->fields[i].type, theirs->fields[i].type);
	if (!alike)
		fail_with(FAIL_UNSUPPORTED,
				  string_format("One has %s, the other %s.", type_name(ours), type_name(theirs)),
				  NULL, "the branch named by \"%s\" has other column types than the table",
				  request->version->other_branch_first ? "scan.primary-branch"
													   : "scan.fallback-branch");

	int nfields = request->row_type->nfields;
	Field *fields = mem_copy(request->row_type->fields, nfields * sizeof(Field));
	const int *positions = type_positions(request->row_type, ours);
	ScanRequest moved = *request;

	for (int i = 0; i < nfields; i++)
	{
		if (positions[i] >= 0)
			fields[i] = theirs->fields[positions[i]];
		else if (!field_is_system(&fields[i]))
			fields[i].id = NO_FIELD_ID;
	}
	moved.version = other;
	moved.row_type = type_row(fields, nfields);
	return branch_scan(&moved);
}

TableScan *
table_scan_create(const ScanRequest *request)
{
	const TableVersion *version = request->version;
	TableScan *scan = mem_new(TableScan);
	bool other_first = version->other_branch && version->other_branch_first;

	scan->skip_arena = arena_create("paimon skip conditions");
	scan->nbranches = version->other_branch ? 2 : 1;
	scan->branches[other_first] = branch_scan(request);
	if (version->other_branch)
		scan->branches[!other_first] = other_branch_scan(request);
	return scan;
}

void
table_scan_narrow(TableScan *scan, const Predicate *extra)
{
	arena_reset(scan->skip_arena);

	Arena *caller = arena_switch(scan->skip_arena);

	for (int i = 0; i < scan->nbranches; i++)
	{
		BranchScan *branch = &scan->branches[i];

		branch->skip.predicate = predicate_combine(PREDICATE_AND, branch->request.predicate, extra);
		branch->key_skip.predicate = key_part(&branch->request, branch->skip.predicate);
		branch->key_skip.version = ++branch->skip.version;
	}
	arena_switch(caller);
}
