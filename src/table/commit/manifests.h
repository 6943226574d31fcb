/*
 * manifests.h
 *	  The manifest lists and the index manifest of a new snapshot.
 */
#ifndef PAIMON_MANIFESTS_H
#define PAIMON_MANIFESTS_H

#include "spec/manifest_write.h"
#include "table/commit/change_set.h"
#include "table/commit/leftovers.h"

/* The list of a manifest with those records. */
extern ManifestRef delta_list_write(const TableVersion *latest, DataFileList files,
									Leftovers *leftovers);

/* The list of all that the version has, with small manifests merged. */
extern ManifestRef base_list_write(const TableVersion *latest, Leftovers *leftovers);

/* Whether that would drop many records, which every scan reads until then. */
extern bool manifests_need_compaction(const TableVersion *latest);

/* It has no name if no index file is left. */
extern ManifestRef index_manifest_after(const TableVersion *latest, const ChangeSet *changes,
										Leftovers *leftovers);

#endif /* PAIMON_MANIFESTS_H */
