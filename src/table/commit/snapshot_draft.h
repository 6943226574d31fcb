/*
 * snapshot_draft.h
 *	  The snapshot, with its manifests, that one attempt of a commit would publish.
 */
#ifndef PAIMON_SNAPSHOT_DRAFT_H
#define PAIMON_SNAPSHOT_DRAFT_H

#include "catalog/publish.h"
#include "table/commit/change_set.h"

typedef struct SnapshotDraft SnapshotDraft;

/* It serves all the attempts, and lives in the arena that is current now. */
extern SnapshotDraft *snapshot_draft_create(FileIO *io);

/* Writes the manifests of the snapshot that follows that version.  The result is in the current
 * arena. */
extern Publication snapshot_draft_write(SnapshotDraft *draft, const TableVersion *latest,
										ChangeSet changes);

/*
 * After a lost race, removes the manifests that no other attempt can use.  If that
 * snapshot could yet be published, no manifest is removed, now or later.
 */
extern void snapshot_draft_withdraw(SnapshotDraft *draft, bool may_be_published);

/* Removes the rest too, on the same terms, when it turns out that nothing is to change. */
extern void snapshot_draft_abandon(SnapshotDraft *draft);

/* The URIs of its manifests, in a new list. */
extern StringList snapshot_draft_leftovers(const SnapshotDraft *draft);

#endif /* PAIMON_SNAPSHOT_DRAFT_H */
