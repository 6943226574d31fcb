/*
 * keyed_compaction.c
 *	  Merging some sorted runs of one bucket into one.
 *
 * The inputs fall into sections, whose ranges of keys do not overlap.  A large
 * file that is alone in its section is upgraded: only its level changes.  The
 * sections between two such files are rewritten together.
 *
 * Under deletion vectors, first-row and the lookup producer, a record that leaves
 * level 0 must first meet its key's record in the deeper levels, even if its file
 * is only upgraded.
 */
#include "table/compact/keyed_compaction.h"

#include "base/error.h"
#include "base/progress.h"
#include "table/compact/changelog_rows.h"
#include "table/compact/lookup.h"
#include "table/merge/merged_rows.h"
#include "table/write/data_file.h"
#include "table/write/removal/deletion_index.h"
#include "table/write/rolling_writer.h"

/* The rows of a deeper file that new records have replaced. */
typedef struct ReplacedRows
{
	const DataFile *file;
	Roaring positions;
} ReplacedRows;

typedef struct KeyedCompaction
{
	const CompactionRules *rules;
	const WriteLayout *layout;
	const CompactionUnit *unit;
	Arena *arena;
	int settled_level;
	CompactionProgress progress; /* has no total if it is not reported */
	ChangeSet changes;

	RollingWriter *data;
	RollingWriter *changelog; /* NULL if none is owed */
	const UpdateFilter *update_filter;

	DeletionIndex *deletions; /* NULL if the snapshot has none, and needs none */
	ReplacedRows **replaced;
	int nreplaced;
	HashMap *replaced_by_name;
} KeyedCompaction;

static DataFileList
files_below_level(SplitList sections, int64_t level)
{
	DataFileList files = {0};

	for (const Split *split = sections.items; split < sections.items + sections.count; split++)
	{
		for (int i = 0; i < split->nfiles; i++)
		{
			if (split->files[i].file->level < level)
				*array_push(files.items, files.count) = split->files[i].file;
		}
	}
	return files;
}

static bool
consults_deeper_levels(const KeyedCompaction *self)
{
	const WriteLayout *layout = self->layout;

	return layout->needs_lookup && self->unit->deeper.count > 0 &&
		   (self->changelog || layout->has_deletion_vectors ||
			layout->rules.engine != ENGINE_DEDUPLICATE || settled_values_matter(&layout->rules));
}

static ReplacedRows *
replaced_rows_of(KeyedCompaction *self, const DataFile *file)
{
	void **slot = hash_map_slot(self->replaced_by_name, bytes_of_string(file->name));

	if (!*slot)
	{
		*slot = mem_copy(&(ReplacedRows){.file = file}, sizeof(ReplacedRows));
		*array_push(self->replaced, self->nreplaced) = *slot;
	}
	return *slot;
}

/* Even a deeper record that wins is marked, since the output now has it. */
static void
mark_replaced_rows(KeyedCompaction *self, const OrderedMerge *merge, MergedKeys keys)
{
	Arena *caller = arena_switch(self->arena);
	ReplacedRows *rows = NULL;

	for (const MergedKey *key = keys.items; key < keys.items + keys.count; key++)
	{
		if (key->settled.source == NO_SOURCE)
			continue;

		StoredPlace place = ordered_merge_consulted_place(merge, key->settled);

		if (!place.file)
			continue;
		if (!rows || rows->file != place.file)
			rows = replaced_rows_of(self, place.file);
		roaring_add(&rows->positions, (uint64_t) place.position);
	}
	arena_switch(caller);
}

/*
 * An expired row goes as a deleted one does.  Java drops each expired record before
 * it merges, which can bring back an older version of the row.
 */
static void
retract_expired_rows(const RecordExpiry *expiry, OrderedMerge *merge, MergedKeys keys)
{
	for (MergedKey *key = keys.items; key < keys.items + keys.count; key++)
		key->retracts |=
			record_has_expired(expiry, ordered_merge_value(merge, key->result, expiry->column));
}

static void
append_all(RollingWriter *writer, BatchReader *rows)
{
	while (batch_next(rows))
		rolling_writer_append(writer, rows);
}

static void
run_merge(KeyedCompaction *self, const OrderedMergeRequest *request, bool writes_data)
{
	const RecordExpiry *expiry =
		writes_data && self->unit->drops_retractions ? self->rules->expiry : NULL;
	OrderedMerge *merge = ordered_merge_open(request);

	for (MergedKeys keys; (keys = ordered_merge_next(merge)).count > 0;)
	{
		if (expiry)
			retract_expired_rows(expiry, merge, keys);
		if (writes_data)
			append_all(self->data,
					   merged_results_open(merge, keys, !self->unit->drops_retractions));
		if (self->changelog)
			append_all(self->changelog, changelog_rows_open(merge, keys, self->update_filter));
		if (self->layout->has_deletion_vectors && request->consulted.count > 0)
			mark_replaced_rows(self, merge, keys);
		self->progress.done += keys.nrecords;
		if (self->progress.total > 0)
			progress_report("compacting", LESSER(self->progress.done, self->progress.total),
							self->progress.total);
	}
}

/* Without data to write, it reads only if there is a changelog or a lookup to be done. */
static void
merge_sections(KeyedCompaction *self, SplitList sections, bool writes_data)
{
	Arena *caller = arena_switch(arena_create("paimon compaction merge"));
	DataFileList new_files = files_below_level(sections, self->settled_level);
	OrderedMergeRequest request = {
		.scan = &self->rules->scan->branches[0],
		.inputs = sections,
		.settled_level = self->settled_level,
		.needs_settled_values = self->changelog != NULL,
		.folds_lone_records = writes_data && self->layout->needs_lookup,
	};

	if (new_files.count > 0 && consults_deeper_levels(self))
		consult_deeper_files(self->rules, new_files, self->unit->deeper, &request);
	if (writes_data || request.consulted.count > 0 || (self->changelog && new_files.count > 0))
		run_merge(self, &request, writes_data);
	arena_delete(arena_switch(caller));
}

static void
rewrite_sections(KeyedCompaction *self, SplitList sections)
{
	DataFileList inputs = files_below_level(sections, INT64_MAX);

	merge_sections(self, sections, true);
	data_file_list_add_all(&self->changes.added, rolling_writer_finish(self->data));
	data_file_list_add_all(&self->changes.removed, inputs);
	for (int i = 0; self->deletions && i < inputs.count; i++)
		deletion_index_forget(self->deletions, inputs.items[i]);
}

static void
upgrade_section(KeyedCompaction *self, Split *section)
{
	const DataFile *file = section->files[0].file;

	if (file->level == self->unit->output_level)
		return;

	DataFile *upgraded = mem_copy(file, sizeof(DataFile));

	merge_sections(self, (SplitList){section, 1}, false);
	upgraded->level = self->unit->output_level;
	*array_push(self->changes.removed.items, self->changes.removed.count) = file;
	*array_push(self->changes.added.items, self->changes.added.count) = upgraded;
}

static bool
can_upgrade(const KeyedCompaction *self, const Split *section)
{
	const ReadRules *rules = &self->layout->rules;
	const DataFile *file = section->files[0].file;

	if (section->nfiles > 1 || unit_must_rewrite(self->rules, self->unit, file))
		return false;
	if (file->level > 0 || !self->layout->needs_lookup)
		return true;

	/* Above level 0, a record must stand for all the earlier ones of its key. */
	return file->retraction_count == 0 &&
		   (self->unit->deeper.count == 0 ||
			(rules->engine == ENGINE_DEDUPLICATE && !settled_values_matter(rules)));
}

static void
compact_adjacent_sections(KeyedCompaction *self, SplitList sections)
{
	if (sections.count == 1 && can_upgrade(self, sections.items))
		upgrade_section(self, sections.items);
	else if (sections.count > 0)
		rewrite_sections(self, sections);
}

static void
compact_sections(KeyedCompaction *self, SplitList sections)
{
	SplitList waiting = {sections.items, 0};

	for (Split *section = sections.items; section < sections.items + sections.count; section++)
	{
		bool stays_apart =
			self->unit->has_gaps || (section->files[0].file->size >= self->rules->small_file_size &&
									 can_upgrade(self, section));

		check_interrupts();
		if (!stays_apart)
		{
			waiting.count++;
			continue;
		}
		compact_adjacent_sections(self, waiting);
		compact_adjacent_sections(self, (SplitList){section, 1});
		waiting = (SplitList){section + 1, 0};
	}
	compact_adjacent_sections(self, waiting);
}

static void
open_writers(KeyedCompaction *self, Leftovers *leftovers, bool writes_changelog)
{
	const CompactionUnit *unit = self->unit;
	const DataFile *model = unit->inputs.items[0];
	const DataType *record_type = self->rules->scan->branches[0].request.row_type;
	WriteLayout *layout = mem_copy(self->layout, sizeof(WriteLayout));
	RollingTarget target = {
		.layout = layout,
		.partition = model->partition,
		.bucket = model->bucket,
		.level = unit->output_level,
		.source = FILE_FROM_COMPACTION,
		.leftovers = leftovers,
	};

	/* A partition can have another number of buckets than the table's option. */
	layout->total_buckets = model->total_buckets;
	for (int i = 0; i < unit->inputs.count; i++)
		target.expected_rows += LESSER(unit->inputs.items[i]->row_count, INT32_MAX);
	self->data = rolling_writer_open(&target, record_type);
	if (!writes_changelog)
		return;
	target.is_changelog = true;
	target.source = FILE_FROM_APPEND;
	self->changelog = rolling_writer_open(&target, record_type);
	self->update_filter = update_filter_of(layout->version->schema);
}

ChangeSet
keyed_compaction_run(const CompactionRules *rules, const CompactionUnit *unit,
					 const CompactionProgress *progress, Leftovers *leftovers)
{
	const WriteLayout *layout = rules->layout;
	bool reports_on_top = layout->changelog_producer == PRODUCER_FULL_COMPACTION &&
						  unit->output_level == unit->top_level;
	KeyedCompaction self = {
		.rules = rules,
		.layout = layout,
		.unit = unit,
		.arena = arena_current(),
		.settled_level = reports_on_top ? unit->top_level : layout->needs_lookup,
		.progress = progress ? *progress : (CompactionProgress){0},
		.changes.kind = SNAPSHOT_COMPACT,
		.replaced_by_name = hash_map_create(),
	};

	if (rules->index || layout->has_deletion_vectors)
		self.deletions = deletion_index_begin(layout->version);
	open_writers(&self, leftovers, reports_on_top || layout->changelog_producer == PRODUCER_LOOKUP);
	compact_sections(&self, sections_of(rules, unit->inputs));
	if (self.changelog)
		self.changes.changelog = rolling_writer_finish(self.changelog);
	for (int i = 0; i < self.nreplaced; i++)
		deletion_index_add(self.deletions, self.replaced[i]->file, &self.replaced[i]->positions);
	if (self.deletions)
		deletion_index_write(self.deletions, &self.changes, leftovers);
	return self.changes;
}
