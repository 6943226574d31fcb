/*
 * rehearsal.h
 *	  Refusing a commit whose records could not be merged with the stored ones.
 */
#ifndef PAIMON_REHEARSAL_H
#define PAIMON_REHEARSAL_H

#include "table/version.h"

/*
 * Raises what the compaction after adding those files to that version would, such as
 * for a sum that overflows.  It writes nothing, and for most tables reads nothing.
 */
extern void rehearse_compaction(const TableVersion *latest, DataFileList added);

#endif /* PAIMON_REHEARSAL_H */
