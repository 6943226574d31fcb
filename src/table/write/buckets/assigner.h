/*
 * assigner.h
 *	  Choosing the buckets of a transaction's rows.
 *
 * Unless buckets are fixed, the choice rests on what the table held at the time.
 * It holds for the whole transaction; settlement.h corrects it for what others
 * have committed since.
 */
#ifndef PAIMON_ASSIGNER_H
#define PAIMON_ASSIGNER_H

#include "table/commit/read_set.h"
#include "table/write/buckets/bucket_rows.h"
#include "table/write/buckets/hash_index.h"

/* Makes a version show the transaction's changes that are not in its writer's files. */
typedef struct ViewHook
{
	void (*amend)(void *arg, TableVersion *view); /* may be NULL */
	void *arg;
} ViewHook;

typedef struct BucketAssigner
{
	const WriteLayout *layout;
	Arena *arena;
	const PendingFiles *files;
	ViewHook view_hook;

	HashIndex *index;		/* for dynamic buckets */
	HashMap *bucket_counts; /* for postponed ones: an int for each partition */

	ReadPoint basis; /* the snapshot that was last consulted, or NOTHING_READ */
	bool has_older_basis;
	int64_t rollbacks; /* of subtransactions, so far */
} BucketAssigner;

/* It lives in the arena that is current now.  The files are those that the rows go to. */
extern BucketAssigner *assigner_create(const WriteLayout *layout, const PendingFiles *files);

/* The most rows to give it at once, since it needs memory for each. */
extern int assigner_max_rows(const BucketAssigner *assigner);

/*
 * A bucket's rows come in order of arrival.  Where keys move between partitions,
 * rows may be left out, or added to the buffer, and all earlier ones must be in
 * finished files.
 */
extern BucketRowsList assigner_distribute(BucketAssigner *assigner, RowBuffer *buffer,
										  RowSpans spans);

/* Whether no choice rests on another snapshot than that version's. */
extern bool assigner_agrees_with(const BucketAssigner *assigner, const TableVersion *version);

/* The version as the transaction sees it, if these are its files. */
extern TableVersion *assigner_view(const BucketAssigner *assigner, const TableVersion *version,
								   DataFileList pending);

/* A subtransaction has ended.  This does not fail. */
extern void assigner_end_level(BucketAssigner *assigner, int level, bool committed);

#endif /* PAIMON_ASSIGNER_H */
