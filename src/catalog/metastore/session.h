/*
 * session.h
 *	  Connections to metastores, kept from one statement to the next.
 *
 * Every wait can be cancelled.  While interrupts are held, as when a lock is
 * released after an error, a request gets little time and is not repeated.
 */
#ifndef PAIMON_SESSION_H
#define PAIMON_SESSION_H

#include "base/memory.h"
#include "catalog/catalog.h"
#include "catalog/metastore/address.h"

typedef struct Session
{
	Arena *arena;
	const char *key;
	const char *peer; /* for messages */
	void *connection;
	int64_t deadline_micros;
	bool is_busy;	/* still so after an interrupted request, whose reply may yet come */
	bool is_pinned; /* it has a transaction open, so another cannot take its place */
} Session;

typedef struct SessionKind
{
	const char *noun;

	/* Sets the connection, and ties it to the current arena, which is the session's. */
	void (*connect)(Session *session, const CatalogConfig *config, const MetastoreAddress *address,
					HostPort host);
	int (*socket)(const Session *session);
} SessionKind;

typedef void (*SessionRequest)(Session *session, void *arg);

/*
 * Runs the request on the catalog's session, which is closed if that raises.  After
 * FAIL_UNREACHABLE it is tried again if it was not begun, or is repeatable.
 */
extern void session_run(Catalog *catalog, const SessionKind *kind, SessionRequest request,
						void *arg, bool is_repeatable);

/* Until the socket is ready.  FAIL_UNREACHABLE once the request's time is up. */
extern void session_wait(Session *session, int socket, bool for_writing);

/* FAIL_UNREACHABLE, for a connection that was refused or lost. */
extern NORETURN void session_fail(const Session *session, const char *reason);

/* Closes the catalog's session, if it has one. */
extern void session_close(Catalog *catalog);

/* For when a server or user mapping has changed. */
extern void sessions_close_idle(void);

#endif /* PAIMON_SESSION_H */
