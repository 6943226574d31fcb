/*
 * key_removal.h
 *	  Deleting a key by taking all its records out of the files that hold them.
 *
 * This is for the merge engines in which no record can delete a row.
 */
#ifndef PAIMON_KEY_REMOVAL_H
#define PAIMON_KEY_REMOVAL_H

#include "table/write/removal/removals.h"
#include "table/write/stored_rows.h"

/* Removes the records that have those rows' keys from the version's files, pending ones too. */
extern void remove_records_of_keys(Removals *removals, const TableVersion *version, HeldRows rows,
								   WriteStamp stamp);

/*
 * For a version in which others have rewritten some of the files: where its committed
 * files have the keys that the commands before that one removed.  The result has a
 * Roaring of positions by data_file_id().
 */
extern const HashMap *find_removed_keys(Removals *removals, const TableVersion *version,
										uint32_t command);

#endif /* PAIMON_KEY_REMOVAL_H */
