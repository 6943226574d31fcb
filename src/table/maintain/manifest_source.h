/*
 * manifest_source.h
 *	  The manifests and lists of a long history, each of which is read once.
 *
 * They bypass the metadata cache, which they would only flush.
 */
#ifndef PAIMON_MANIFEST_SOURCE_H
#define PAIMON_MANIFEST_SOURCE_H

#include "spec/index_manifest.h"
#include "table/version.h"

typedef struct ManifestSource ManifestSource;

extern ManifestSource *manifest_source_create(const TableVersion *version);

/* Starts fetching what is new in those snapshots, of which some may be NULL. */
extern void manifest_source_prefetch(ManifestSource *source, const TableSnapshot *const *snapshots,
									 int count);

/* As in understood.h.  A file that is missing gives NULL if that is allowed. */
extern const ManifestList *manifest_source_list(ManifestSource *source, ManifestRef ref,
												bool missing_ok);
extern const Manifest *manifest_source_manifest(ManifestSource *source, ManifestRef ref,
												bool missing_ok);
extern const IndexManifest *manifest_source_index(ManifestSource *source, ManifestRef ref,
												  bool missing_ok);

#endif /* PAIMON_MANIFEST_SOURCE_H */
