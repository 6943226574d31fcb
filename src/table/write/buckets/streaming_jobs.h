/*
 * streaming_jobs.h
 *	  Noticing a streaming job that assigns dynamic buckets while we do.
 *
 * Such a job reads where keys are when it starts, and never again.  It would put
 * a key of ours in a second bucket, and write index files that lack our hashes.
 */
#ifndef PAIMON_STREAMING_JOBS_H
#define PAIMON_STREAMING_JOBS_H

#include "table/version.h"

/*
 * Raises if one has committed since the start, or shortly before.  Where writers
 * are said to take turns, the second is only a warning, and is given if may_warn.
 */
extern void require_no_streaming_job(const TableVersion *start, const TableVersion *latest,
									 bool allows_shared_writes, bool may_warn);

#endif /* PAIMON_STREAMING_JOBS_H */
