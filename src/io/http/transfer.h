/*
 * transfer.h
 *	  One attempt at an HTTP request.  Private to io/.
 */
#ifndef PAIMON_TRANSFER_H
#define PAIMON_TRANSFER_H

#include "io/http/http.h"

typedef struct Transfer Transfer;

typedef enum TransferEnd
{
	TRANSFER_REPLIED,
	TRANSFER_BROKEN,   /* another attempt may do better */
	TRANSFER_HOPELESS, /* it will not: time is up, or a certificate was refused */
	TRANSFER_TOO_LARGE,
} TransferEnd;

typedef struct TransferResult
{
	TransferEnd end;
	HttpReply *reply;	 /* for TRANSFER_REPLIED */
	const char *problem; /* for the others, as a sentence */
	const char *hint;	 /* may be NULL */
	bool was_sent;		 /* so the server may have acted */
} TransferResult;

/* The transfer, and its reply, end with the current arena.  The request must last as long. */
extern Transfer *transfer_create(const HttpRequest *request);

/* It gives up once it has been waited for that long, however it is getting on. */
extern void transfer_start(Transfer *transfer, int64_t limit_micros);
extern bool transfer_is_done(const Transfer *transfer);
extern TransferResult transfer_result(Transfer *transfer);

/*
 * Instead of being started, a transfer can clean up after an error: it is then
 * run when its arena ends, in the time that clean-up gets, and its outcome is ignored.
 */
extern void transfer_run_on_release(Transfer *transfer, bool run);

/* Waits up to that long for the network, then moves all transfers along.  Never fails. */
extern void transfers_advance(int wait_millis);

/* Counts time spent waiting against the timeouts; time spent elsewhere is not the peer's fault. */
extern void transfer_count_wait(Transfer *transfer, int64_t micros);

/* Seconds since 1970 of a date as headers write it, or -1. */
extern int64_t http_date_seconds(const char *text);

#endif /* PAIMON_TRANSFER_H */
