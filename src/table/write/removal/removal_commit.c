/*
 * removal_commit.c
 *	  Turning a transaction's removals into changes of files.
 *
 * A file that loses all its rows is dropped.  One that loses some gets a deletion
 * vector if the table has those, and is otherwise rewritten, once however many
 * statements changed it.  The transaction's own files are always rewritten, so
 * that a stream never sees a row that was not committed.
 */
#include "table/write/removal/removal_commit.h"

#include "base/bounds.h"
#include "base/error.h"
#include "table/commit/commit_checks.h"
#include "table/write/data_file.h"
#include "table/write/removal/deletion_index.h"
#include "table/write/removal/file_rewrite.h"
#include "table/write/removal/removal_check.h"

/* Pending files up to this size are joined with their neighbours. */
#define SMALL_FILE_SIZE (1 * MIB)

typedef struct Rewrite
{
	int64_t stored_deletions; /* the size of the file's deletion vector when it was copied */
	DataFileList files;
} Rewrite;

struct RemovalCommit
{
	const WriteLayout *layout;
	Removals *removals;
	Arena *arena;
	Leftovers data_files; /* that took the place of pending ones */
	HashMap *rewrites;	  /* by the key of the committed file; they serve every attempt */
};

/* The pending files that are kept so far, and the neighbours that will be joined next. */
typedef struct Sifting
{
	RemovalCommit *commit;
	PendingFileList kept;
	StringList obsolete;
	RewriteInput run;
	PendingFile *run_start;
} Sifting;

RemovalCommit *
removal_commit_create(const WriteLayout *layout, Removals *removals)
{
	RemovalCommit *commit = mem_new(RemovalCommit);

	*commit = (RemovalCommit){
		.layout = layout,
		.removals = removals,
		.arena = arena_current(),
		.data_files.arena = arena_current(),
		.rewrites = hash_map_create(),
	};
	return commit;
}

static void
end_run(Sifting *sifting)
{
	const RewriteInput *run = &sifting->run;
	PendingFileList *kept = &sifting->kept;

	if (run->nfiles == 1 && !run->files[0].deletions)
		*array_push(kept->items, kept->count) = sifting->run_start;
	else if (run->nfiles > 0)
	{
		DataFileList written = rewrite_files(run, &sifting->commit->data_files);

		for (int i = 0; i < written.count; i++)
		{
			PendingFile *pending = mem_copy(sifting->run_start, sizeof(PendingFile));

			pending->file = (DataFile *) written.items[i];
			*array_push(kept->items, kept->count) = pending;
		}
		for (int i = 0; i < run->nfiles; i++)
			data_file_add_uris(run->layout, run->files[i].file, &sifting->obsolete);
	}
	sifting->run = (RewriteInput){.layout = run->layout};
}

/* The writer may not merge files from which rows were removed, so small ones are joined here. */
static void
settle_file(Sifting *sifting, PendingFile *pending, const Roaring *removed)
{
	DataFile *file = mem_copy(pending->file, sizeof(DataFile));
	bool stands_alone = sifting->commit->layout->is_keyed || file->size > SMALL_FILE_SIZE;

	if (stands_alone || (sifting->run.nfiles > 0 && sifting->run_start->bucket != pending->bucket))
		end_run(sifting);
	if (sifting->run.nfiles == 0)
		sifting->run_start = pending;
	file->is_pending = true;
	rewrite_input_add(&sifting->run, file, NULL, removed);
	if (stands_alone)
		end_run(sifting);
}

static bool
was_dropped_since(const Removals *removals, const PendingFile *pending)
{
	for (int i = removals->ndropped - 1;
		 i >= 0 && removals->dropped[i].stamp.command > pending->last_command; i--)
	{
		if (bytes_equal(removals->dropped[i].partition, pending->file->partition))
			return true;
	}
	return false;
}

PendingFileList
removal_commit_settle(RemovalCommit *commit, PendingFileList files)
{
	Sifting sifting = {.commit = commit, .run.layout = commit->layout};

	if (removals_are_empty(commit->removals))
		return files;
	for (int i = 0; i < files.count; i++)
	{
		const DataFile *file = files.items[i]->file;
		AddressedFile *known = removals_find_file(commit->removals, file);
		FileRemoval removal =
			known ? removals_of_file(commit->removals, known, UINT32_MAX) : (FileRemoval){0};

		check_interrupts();
		if (removal.is_whole || roaring_cardinality(&removal.rows) == file->row_count ||
			(files.items[i]->is_changelog && was_dropped_since(commit->removals, files.items[i])))
			data_file_add_uris(commit->layout, file, &sifting.obsolete);
		else
			settle_file(&sifting, files.items[i], &removal.rows);
	}
	end_run(&sifting);
	remove_unused_files(commit->layout->version->table->dir.io, sifting.obsolete);
	return sifting.kept;
}

/* In the latest layout, since a file to which keys have moved may have newer columns. */
static DataFileList
rewritten(RemovalCommit *commit, const WriteLayout *latest, const FileRemoval *removal,
		  const DeletionRef *stored, Leftovers *leftovers)
{
	Bytes key = data_file_id(removal->file);
	Rewrite *rewrite = hash_map_get(commit->rewrites, key);
	int64_t stored_deletions = stored ? stored->cardinality : 0;

	if (!rewrite)
	{
		RewriteInput input = {.layout = latest};

		rewrite_input_add(&input, removal->file, stored, &removal->rows);

		Arena *caller = arena_switch(commit->arena);

		rewrite = mem_new(Rewrite);
		*rewrite = (Rewrite){stored_deletions, rewrite_files(&input, leftovers)};
		*hash_map_slot(commit->rewrites, key) = rewrite;
		arena_switch(caller);
	}
	else if (stored_deletions != rewrite->stored_deletions || stored_deletions == NOT_RECORDED)
		report_conflict(latest->version,
						string_format("Another commit has deleted rows of data file \"%s\".",
									  removal->file->name));

	/* The file may have changed level since an earlier attempt. */
	for (int i = 0; i < rewrite->files.count; i++)
		((DataFile *) rewrite->files.items[i])->level = removal->file->level;
	return rewrite->files;
}

/* Java leaves a file without vectors in a bucket that has had some. */
static bool
is_unused_when_empty(const IndexFile *index)
{
	return string_equal(index->type, HASH_INDEX) ||
		   (string_equal(index->type, DELETION_VECTOR_INDEX) && index->nranges == 0);
}

/* A partition that gets new rows keeps its hash indexes, by which they were placed. */
static void
retire_unused_indexes(const Removals *removals, const TableVersion *latest, ChangeSet *changes)
{
	IndexFileList stored = index_manifest_files(version_index_manifest(latest));
	HashMap *emptied = hash_map_create();

	for (int i = 0; i < removals->ndropped; i++)
		*hash_map_slot(emptied, removals->dropped[i].partition) = emptied;
	for (int i = 0; i < changes->added.count; i++)
		hash_map_remove(emptied, changes->added.items[i]->partition);
	for (int i = 0; i < changes->added_indexes.count; i++)
		hash_map_remove(emptied, changes->added_indexes.items[i]->partition);
	for (int i = 0; i < stored.count; i++)
	{
		if (is_unused_when_empty(stored.items[i]) &&
			hash_map_get(emptied, stored.items[i]->partition))
			*array_push(changes->removed_indexes.items, changes->removed_indexes.count) =
				stored.items[i];
	}
}

static bool
empties_file(const FileRemoval *removal, const DeletionRef *stored)
{
	int64_t left = removal->file->row_count - roaring_cardinality(&removal->rows);

	return removal->is_whole || left == (stored ? stored->cardinality : 0);
}

/* A compaction that is looking up a file of level 0 would notice only its replacement. */
static bool
takes_vector(const WriteLayout *layout, const DataFile *file)
{
	return layout->has_deletion_vectors && (!layout->is_keyed || file->level > 0);
}

void
removal_commit_amend(void *arg, const TableVersion *latest, ChangeSet *changes,
					 Leftovers *data_files, Leftovers *index_files)
{
	RemovalCommit *commit = arg;

	if (removals_are_empty(commit->removals))
		return;

	FileRemovalList removals = removals_applied_to(commit->removals, latest);
	const IndexManifest *index = version_index_manifest(latest);
	DeletionIndex *vectors = deletion_index_begin(latest);
	const WriteLayout *layout = write_layout_of(latest);

	if (removals.count == 0)
		return;
	changes->kind = SNAPSHOT_OVERWRITE;
	for (int i = 0; i < removals.count; i++)
	{
		const FileRemoval *removal = &removals.items[i];
		const DeletionRef *stored = index ? index_manifest_find(index, removal->file) : NULL;
		bool is_emptied = empties_file(removal, stored);

		check_interrupts();
		if (!is_emptied && takes_vector(layout, removal->file))
		{
			deletion_index_add(vectors, removal->file, &removal->rows);
			continue;
		}
		*array_push(changes->removed.items, changes->removed.count) = removal->file;
		deletion_index_forget(vectors, removal->file);
		if (!is_emptied)
			data_file_list_add_all(&changes->added,
								   rewritten(commit, layout, removal, stored, data_files));
	}
	deletion_index_write(vectors, changes, index_files);
	retire_unused_indexes(commit->removals, latest, changes);
}

void
removal_commit_add_leftovers(const RemovalCommit *commit, StringList *uris)
{
	leftovers_collect(&commit->data_files, uris);
}
