/*
 * file_bounds.h
 *	  The least and greatest values that manifests record.
 *
 * Not every writer encodes them as Java does: pypaimon up to 1.3 puts wide
 * timestamps and decimals straight into their slots.  Bounds only save work, so
 * those that cannot be decoded count as unknown.
 */
#ifndef PAIMON_FILE_BOUNDS_H
#define PAIMON_FILE_BOUNDS_H

#include "spec/manifest.h"

/* The statistics at that position, of a column that had that type when they were written. */
extern ColumnStats stored_stats_get(const StoredStats *stats, int position, const DataType *type,
									int64_t row_count);

/*
 * The file itself; or, if a timestamp or decimal in its first or last key cannot
 * be decoded, a copy whose keys enclose every value of that column.
 */
extern const DataFile *data_file_with_usable_keys(const DataFile *file, const DataType *key_type);

/* A column of a first or last key, or of any other bound; NULL if it is not known. */
extern Value key_bound_get(Bytes key, int position, const DataType *type);

#endif /* PAIMON_FILE_BOUNDS_H */
