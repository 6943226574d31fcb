/*
 * understood.h
 *	  Reading metadata for the sake of deleting files, when nothing in it may be overlooked.
 *
 * An unknown field whose value might name a file is FAIL_UNSUPPORTED.
 */
#ifndef PAIMON_UNDERSTOOD_H
#define PAIMON_UNDERSTOOD_H

#include "spec/index_manifest.h"

extern void require_understood_snapshot(const TableSnapshot *snapshot);

extern const ManifestList *read_understood_list(InputFile *file);
extern const Manifest *read_understood_manifest(InputFile *file);
extern const IndexManifest *read_understood_index(InputFile *file);

/* The files that Paimon 2.1 may keep beside a manifest, for a record of such a list. */
extern StringList manifest_sidecars(const ManifestMeta *meta);

#endif /* PAIMON_UNDERSTOOD_H */
