/*
 * manifest_compaction.h
 *	  A snapshot that changes no file, but drops the records of those that were removed.
 *
 * Any commit does that for the ones before it, so this is for a table that has gone quiet.
 */
#ifndef PAIMON_MANIFEST_COMPACTION_H
#define PAIMON_MANIFEST_COMPACTION_H

#include "table/version.h"

/* Whether it was worth a snapshot.  If not, only the two manifest lists were read. */
extern bool manifests_compact(const TableVersion *latest, bool allows_shared_writes);

#endif /* PAIMON_MANIFEST_COMPACTION_H */
