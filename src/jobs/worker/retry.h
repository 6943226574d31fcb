/*
 * retry.h
 *	  Which errors of a background job are worth a retry, and how they are recorded.
 */
#ifndef PAIMON_RETRY_H
#define PAIMON_RETRY_H

/* Whether the same work may well succeed later. */
extern bool error_is_transient(const ErrorData *error);

/* The message, detail and hint, on lines of their own. */
extern char *error_describe(const ErrorData *error);

#endif /* PAIMON_RETRY_H */
