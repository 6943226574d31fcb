/*
 * retry.h
 *	  Which errors of a background job are worth a retry, and how they are recorded.
 */
#ifndef PAIMON_RETRY_H
#define PAIMON_RETRY_H

/* In SQL, the wait before the next attempt, given the column "failures" before this one. */
#define RETRY_DELAY_SQL "least(2 ^ least(failures, 10) / 2, 60) * interval '1 s'"

/* Whether the same work may well succeed later. */
extern bool error_is_transient(const ErrorData *error);

/* The message, detail and hint, on lines of their own. */
extern char *error_describe(const ErrorData *error);

/* What a user is shown of it, in the current memory context. */
extern ErrorData *error_copy(const ErrorData *error);

/* Writes it to the server's log, and goes on. */
extern void error_log(ErrorData *error);

#endif /* PAIMON_RETRY_H */
