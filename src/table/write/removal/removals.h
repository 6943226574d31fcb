/*
 * removals.h
 *	  The rows and partitions that a transaction has taken out of a table.
 *
 * A row, or a keyed table's record, is known by its address: a number that stands for
 * its file and position until the transaction ends.  Nothing is written before the commit.
 */
#ifndef PAIMON_REMOVALS_H
#define PAIMON_REMOVALS_H

#include "spec/roaring.h"
#include "table/live_files.h"
#include "table/write/key_log.h"
#include "table/write/pending_files.h"

/* So that an address fits in a ctid. */
#define ROW_ADDRESS_BITS 47

/* A file, committed or pending, whose rows have addresses. */
typedef struct AddressedFile
{
	const DataFile *file;
	uint64_t first_address;
	int64_t stored_deletions; /* the fewest that its vector was seen to have; or NOT_RECORDED */

	struct Mark *newest; /* NULL if nothing is removed from it */
	Roaring rows;		 /* of all its marks, unless stale */
	bool is_stale;
} AddressedFile;

typedef struct DroppedPartition
{
	Bytes partition;
	WriteStamp stamp;
	ReadPoint read; /* of the version whose files were dropped */
} DroppedPartition;

/* Levels never fall along the marks or the partitions, so a subtransaction's are the last. */
typedef struct Removals
{
	Arena *arena;
	AddressedFile **files; /* by address */
	int nfiles;
	HashMap *by_key;
	uint64_t next_address;

	struct Mark *newest;
	DroppedPartition *dropped;
	int ndropped;
	ReadPoint earliest_read; /* of the versions in which rows were found */
} Removals;

/* What has gone from one file. */
typedef struct FileRemoval
{
	const DataFile *file;
	bool is_whole;
	Roaring rows; /* those that were removed one by one */
} FileRemoval;

/* It lives in the arena that is current now. */
extern Removals *removals_create(void);

extern bool removals_are_empty(const Removals *removals);

/* Gives addresses to the rows of one of the version's files, if they have none yet. */
extern AddressedFile *removals_address_file(Removals *removals, const TableVersion *version,
											const DataFile *file);

/* The first returns NULL for a file that has no addresses.  The second takes one that was given. */
extern AddressedFile *removals_find_file(const Removals *removals, const DataFile *file);
extern AddressedFile *removals_file_at(const Removals *removals, uint64_t address);

/* Removes the row only if the result is FATE_UNCHANGED. */
extern RowFate removals_remove_row(Removals *removals, uint64_t address, WriteStamp stamp);

/*
 * The buckets are all that the version has of some partitions.  Its pending files may
 * be copies, so the transaction's own are given too.  No other statement is running.
 */
extern void removals_drop_partitions(Removals *removals, const TableVersion *version,
									 BucketList buckets, DataFileList own_files, WriteStamp stamp);

/* What the commands before that one removed.  It is valid until more is removed. */
extern FileRemoval removals_of_file(Removals *removals, AddressedFile *file, uint32_t command);

static inline bool
file_removal_is_empty(const FileRemoval *removal)
{
	return !removal->is_whole && removal->rows.count == 0;
}

/* A subtransaction has ended.  This does not fail. */
extern void removals_end_level(Removals *removals, int level, bool committed);

#endif /* PAIMON_REMOVALS_H */
