/*
 * http_retry.h
 *	  Whether, and when, an HTTP request is tried again.  Private to io/http/.
 */
#ifndef PAIMON_HTTP_RETRY_H
#define PAIMON_HTTP_RETRY_H

#include "io/http/transfer.h"

/* What a call's attempts have used up so far.  It starts zeroed. */
typedef struct Retries
{
	int count; /* of those after a pause */
	int free_retries;
	int patient_retries; /* those of a busy server, which leave max_retries for other faults */
	int64_t patience_ends_micros; /* 0 until the server is first busy */
	bool may_have_acted;
} Retries;

/*
 * Takes note of an attempt, and sets its reply's was_repeated.  Returns the
 * milliseconds to wait before another, or -1 to make none.
 */
extern int64_t retry_plan(Retries *retries, const HttpRequest *request, TransferResult *result,
						  int64_t deadline_micros);

#endif /* PAIMON_HTTP_RETRY_H */
