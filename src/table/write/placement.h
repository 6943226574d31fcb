/*
 * placement.h
 *	  Whether stored rows are in the buckets to which their changes would go.
 *
 * Some writers have hashed keys differently from Java.  A change to such a row
 * would not replace it, since buckets are merged apart.
 */
#ifndef PAIMON_PLACEMENT_H
#define PAIMON_PLACEMENT_H

#include "table/version.h"
#include "vector/batch.h"

/* Raises unless the selected rows, which were read with that file, belong in its bucket. */
extern void require_rows_in_place(const TableVersion *version, const DataFile *file,
								  BatchReader *reader);

extern NORETURN void fail_misplaced(const TableVersion *version, const DataFile *file);

#endif /* PAIMON_PLACEMENT_H */
