/*
 * export.c
 *	  Keeping a Paimon table's Iceberg export in step with it.
 *
 * Version N of the export shows Paimon's snapshot N.  Each writer goes on from the
 * highest version there, one snapshot at a time, and of several that create the
 * same version only one succeeds.  So the versions form one line, and a manifest
 * that has left it is never needed again.
 *
 * Old versions are deleted, so a slow writer may create one a second time.  It
 * then finds a higher version, and neither removes anything nor moves the hint.
 */
#include "table/iceberg/export.h"

#include "base/error.h"
#include "iceberg/iceberg_dir.h"
#include "table/commit/commit_checks.h"
#include "table/iceberg/export_document.h"
#include "table/iceberg/export_snapshot.h"

/* An export that is further behind goes straight to the latest snapshot. */
#define MAX_SNAPSHOTS_BEHIND 20

/* Whoever commits meanwhile exports too, so there is no need to keep up with them for ever. */
#define MAX_STEPS (2 * MAX_SNAPSHOTS_BEHIND)

/* The creation, or the rewriting, of one version. */
typedef struct Step
{
	const TableVersion *latest;
	FileIO *io;
	ExportRules rules;
	IdList versions; /* that were there before */

	ExportDocument document;
	const Json **dropped; /* snapshots of the base that the new version lacks */
	int ndropped;
	bool has_diverged; /* the base shows what the table no longer has, as after a rollback */
	const Json *parent;
	int64_t number;

	bool is_finished; /* the export is up to date */
} Step;

static const char *
version_uri(const Step *step, int64_t number)
{
	return uri_join(step->rules.directory, string_format("v%" PRId64 ".metadata.json", number));
}

/* In no order, but for the highest, which comes last. */
static IdList
list_versions(const Step *step)
{
	FileList files = file_list(step->io, step->rules.directory);
	IdList versions = {0};

	for (int i = 0; i < files.count; i++)
	{
		MetadataName name;

		if (!metadata_name_parse(files.items[i].name, &name) ||
			!string_equal(uri_join(step->rules.directory, files.items[i].name),
						  version_uri(step, name.version)))
			continue;
		*array_push(versions.items, versions.count) = name.version;

		int64_t *last = &versions.items[versions.count - 1];

		if (versions.count > 1 && last[-1] > *last)
		{
			*last = last[-1];
			last[-1] = name.version;
		}
	}
	return versions;
}

static int64_t
highest(IdList versions)
{
	return versions.count > 0 ? versions.items[versions.count - 1] : 0;
}

/* An expired snapshot cannot be checked, but its manifests are still worth building on. */
static bool
is_in_history(const Step *step, const Json *exported)
{
	const TableSnapshot *latest = step->latest->snapshot;
	int64_t id = json_require_integer(exported, "snapshot-id");

	if (id > latest->id)
		return false;

	const TableSnapshot *snapshot =
		id == latest->id ? latest : table_dir_snapshot(&step->latest->table->dir, id);

	return !snapshot || snapshot_is_exported_as(snapshot, exported);
}

/*
 * The table's directory with the scheme as the example has it, such as s3a: or file:,
 * in the form that Java's Path gives it.
 */
static const char *
location_spelled_like(const Step *step, const char *example)
{
	const char *root = step->latest->table->dir.root;
	const char *after_scheme = root[0] == '/' ? root : strchr(root, ':') + 1;
	int scheme_length = (int) strcspn(example, ":/");
	const char *location = string_format("%.*s:%s", scheme_length, example, after_scheme);
	Uri uri;

	return !uri_try_parse(location, &uri) && string_equal(uri_format(uri), root) ? location : root;
}

/* Until Java has shown its spelling, the best guess is the one that the server was given. */
static const char *
first_location(const Step *step)
{
	const CatalogConfig *config = catalog_config(step->latest->table->catalog);

	return location_spelled_like(step, properties_get(&config->options, "warehouse", ""));
}

static void
adopt_base(Step *step, const Json *base)
{
	ExportDocument *document = &step->document;
	const Json *snapshots = json_member(base, "snapshots");
	const char *location = json_require_string(base, "location");
	Uri uri;
	bool is_here = !uri_try_parse(location, &uri) &&
				   string_equal(uri_format(uri), step->latest->table->dir.root);
	int kept = json_length(snapshots);

	if (json_member(base, "snapshot-log"))
		fail(FAIL_WRONG_STATE, "\"%s\" holds an Iceberg table that is no export",
			 uri_redact(step->rules.directory));
	if (!is_here || json_require_integer(base, "format-version") != step->rules.format_version)
		kept = 0;
	while (kept > 0 && !is_in_history(step, json_item(snapshots, kept - 1)))
		kept--;
	for (int i = 0; i < json_length(snapshots); i++)
		*(i < kept ? array_push(document->snapshots, document->nsnapshots)
				   : array_push(step->dropped, step->ndropped)) = json_item(snapshots, i);
	document->base = base;
	document->next_row_id = json_get_integer(base, "next-row-id", 0);
	if (is_here)
		document->location = location;
	step->has_diverged = kept == 0 || step->ndropped > 0;
	step->parent = kept > 0 ? json_item(snapshots, kept - 1) : NULL;

	/* Java removes a file only if the path is spelled as its own, so we take up its spelling. */
	if (step->parent && !exported_by_us(step->parent))
		document->location =
			location_spelled_like(step, json_require_string(step->parent, "manifest-list"));
}

/* The snapshot to export next; NULL if the latest is there already. */
static const TableSnapshot *
next_snapshot(const Step *step)
{
	const TableSnapshot *latest = step->latest->snapshot;
	int64_t exported = step->parent ? json_require_integer(step->parent, "snapshot-id") : 0;
	const TableSnapshot *next = NULL;

	if (exported == latest->id)
		return NULL;
	if (!step->has_diverged && exported < latest->id - 1 &&
		exported >= latest->id - MAX_SNAPSHOTS_BEHIND)
		next = table_dir_snapshot(&step->latest->table->dir, exported + 1);
	return next ? next : latest;
}

static void
drop_expired(Step *step)
{
	ExportDocument *document = &step->document;
	int count = export_count_expired(document, step->latest);

	for (int i = 0; i < count; i++)
		*array_push(step->dropped, step->ndropped) = document->snapshots[i];
	document->snapshots += count;
	document->nsnapshots -= count;
}

/* Puts the snapshot's manifests in the set; and the new ones in the list, unless it is NULL. */
static void
note_manifests(const Step *step, const Json *snapshot, HashMap *seen, StringList *uris)
{
	IcebergManifestList manifests = exported_manifests(&step->rules, step->io, snapshot);

	for (int i = 0; i < manifests.count; i++)
	{
		const char *uri = export_file_uri(&step->rules, manifests.items[i].path);
		void **slot = hash_map_slot(seen, bytes_of_string(uri));

		if (!*slot && uris)
			string_list_add(uris, uri);
		*slot = seen;
	}
}

/* Dropped snapshots come before the oldest that is kept, or after the parent. */
static void
remove_dropped(const Step *step)
{
	const ExportDocument *document = &step->document;
	HashMap *seen = hash_map_create();
	StringList uris = {0};

	note_manifests(step, document->snapshots[0], seen, NULL);
	for (int i = GREATER(document->nsnapshots - 2, 1); i < document->nsnapshots; i++)
		note_manifests(step, document->snapshots[i], seen, NULL);
	for (int i = 0; i < step->ndropped; i++)
	{
		const char *list =
			export_file_uri(&step->rules, json_require_string(step->dropped[i], "manifest-list"));
		FileStatus status;

		if (!file_stat(step->io, list, &status))
			continue;
		note_manifests(step, step->dropped[i], seen, &uris);
		string_list_add(&uris, list);
	}
	file_delete_group(step->io, uris);
}

/* Readers look past the hint, so versions of a history that was rolled back must go. */
static void
remove_abandoned_versions(const Step *step)
{
	for (int i = 0; i < step->versions.count; i++)
	{
		int64_t number = step->versions.items[i];
		const TableSnapshot *latest =
			number > step->number ? catalog_latest_snapshot(step->latest->table) : NULL;

		if (latest && number > latest->id)
			file_delete(step->io, version_uri(step, number));
	}
}

static void
remove_old_versions(const Step *step, IdList versions)
{
	const Properties *options = &step->latest->schema->options;
	int64_t kept = properties_get_integer(options, "metadata.iceberg.previous-versions-max", 0);
	StringList uris = {0};

	if (!properties_get_boolean(options, "metadata.iceberg.delete-after-commit.enabled", true))
		return;
	for (int i = 0; i < versions.count; i++)
	{
		if (versions.items[i] < step->number - GREATER(kept, 0))
			string_list_add(&uris, version_uri(step, versions.items[i]));
	}
	file_delete_group(step->io, uris);
}

/* Our hint may land after a later writer's, so we look for a higher version again after it. */
static void
announce(Step *step)
{
	if (highest(list_versions(step)) != step->number)
		return;
	file_store(step->io, uri_join(step->rules.directory, HADOOP_HINT),
			   bytes_of_string(string_format("%" PRId64, step->number)), WRITE_REPLACE);
	if (step->ndropped > 0)
		remove_dropped(step);

	IdList versions = list_versions(step);

	remove_old_versions(step, versions);
	step->is_finished = highest(versions) == step->number;
}

static bool
says_the_same(const Json *json, const Json *base, const char *key)
{
	return string_equal(json_format(json_member(json, key)), json_format(json_member(base, key)));
}

/* False if another writer has created the version. */
static bool
write_version(Step *step, const TableSnapshot *next)
{
	ExportDocument *document = &step->document;
	SnapshotExport export = {&step->rules, version_at(step->latest, next), document->location,
							 step->parent, document->next_row_id,		   {0}};

	if (next)
		*array_push(document->snapshots, document->nsnapshots) = export_snapshot(&export);
	document->next_row_id = export.next_row_id;
	if (step->number == step->latest->snapshot->id)
		drop_expired(step);

	const Json *json = export_document_json(document, &step->rules, step->latest);

	if (!next && step->ndropped == 0 && says_the_same(json, document->base, "refs"))
		return true;
	if (file_store(step->io, version_uri(step, step->number), bytes_of_string(json_format(json)),
				   next && !step->has_diverged ? WRITE_NEW : WRITE_REPLACE))
		return true;
	file_delete_group(step->io, export.written);
	return false;
}

static void
take_step(void *arg)
{
	Step *step = arg;
	Bytes text;

	/* Read in this order, a version above the latest snapshot is one that was rolled back. */
	step->versions = list_versions(step);
	step->latest = version_reload(step->latest);
	step->rules = export_rules_of(step->latest);
	step->is_finished = !step->rules.directory || !step->latest->snapshot;
	if (step->is_finished)
		return;
	step->document.location = first_location(step);
	if (step->versions.count > 0)
	{
		if (!file_try_load(step->io, version_uri(step, highest(step->versions)), &text))
			return;
		adopt_base(step, json_parse(text));
	}

	const TableSnapshot *next = next_snapshot(step);

	step->number = next ? next->id : step->latest->snapshot->id;
	if (!write_version(step, next))
		return;
	remove_abandoned_versions(step);
	if (step->number == step->latest->snapshot->id)
		announce(step);
}

static void
catch_up(void *arg)
{
	TableVersion *version = version_at(arg, NULL);
	ExportRules rules = export_rules_of(version);
	Arena *caller = arena_current();
	bool is_finished = !rules.directory;

	version->context.pins = NULL;
	for (int i = 0; i < MAX_STEPS && !is_finished; i++)
	{
		Step step = {.latest = version, .io = version->table->dir.io, .rules = rules};
		Arena *arena = arena_create("paimon export step");
		Failure failure;

		arena_switch(arena);

		/* A file that is missing may have been removed by a writer that is ahead of us. */
		if (!failure_catch(take_step, &step, &failure) &&
			(failure.kind != FAIL_MISSING_FILE ||
			 highest(list_versions(&step)) == highest(step.versions)))
			failure_raise(&failure);
		is_finished = step.is_finished;
		arena_switch(caller);
		arena_delete(arena);
	}
}

void
iceberg_export_update(const TableVersion *version)
{
	const TableName *name = &version->table->name;
	Arena *arena = arena_create("paimon export");
	Arena *caller = arena_switch(arena);
	Failure failure;

	if (!failure_catch(catch_up, (void *) version, &failure))
		warn_with("The table itself has been changed. Its next commit tries again.",
				  "could not update the Iceberg export of Paimon table \"%s.%s\": %s",
				  name->database, name->table, failure.message);
	arena_switch(caller);
	arena_delete(arena);
}
