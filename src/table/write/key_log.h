/*
 * key_log.h
 *	  What a transaction has done to which keys of a table, subtransactions allowing.
 */
#ifndef PAIMON_KEY_LOG_H
#define PAIMON_KEY_LOG_H

#include "table/commit/read_set.h"

typedef struct KeyLog KeyLog;

/* A log's user leaves what it does not ask about at zero. */
typedef struct KeyEvent
{
	int level; /* of subtransaction nesting; it never falls along the log */
	uint32_t command;
	bool is_retraction;
	ReadPoint read;
} KeyEvent;

/* What has become of a row since a command began. */
typedef enum RowFate
{
	FATE_UNCHANGED,
	FATE_CHANGED_BY_SAME,  /* the command itself changed it first */
	FATE_CHANGED_BY_LATER, /* one that it set off did */
	FATE_KEY_TAKEN,		   /* it was not inserted, since its key has a row */
} RowFate;

/* It lives under the arena that is current now.  Its memory does not grow with its keys. */
extern KeyLog *key_log_create(void);

extern void key_log_add(KeyLog *log, Bytes key, KeyEvent event);
extern RowFate key_log_fate(const KeyLog *log, Bytes key, uint32_t command);

/* The key's last event after the log was at that position, or NULL. */
extern int key_log_position(KeyLog *log);
extern const KeyEvent *key_log_last_event(const KeyLog *log, Bytes key, int position);

/* Whether the key was read from a snapshot before that one. */
extern bool key_log_was_read_before(const KeyLog *log, Bytes key, int64_t snapshot);

/* Adds the points at which its keys were read. */
extern void key_log_list_reads(const KeyLog *log, ReadPointList *points);

/* These do not fail. */
extern void key_log_clear(KeyLog *log);
extern void key_log_end_level(KeyLog *log, int level, bool committed);

#endif /* PAIMON_KEY_LOG_H */
