/*
 * key_log.h
 *	  Which commands of a transaction have written which keys of a table.
 */
#ifndef PAIMON_KEY_LOG_H
#define PAIMON_KEY_LOG_H

#include "base/memory.h"

typedef struct KeyLog KeyLog;

/* What has become of a row since a command began. */
typedef enum RowFate
{
	FATE_UNCHANGED,
	FATE_CHANGED_BY_SAME,  /* the command itself changed it first */
	FATE_CHANGED_BY_LATER, /* one that it set off did */
} RowFate;

/* It lives under the arena that is current now. */
extern KeyLog *key_log_create(void);

extern void key_log_add(KeyLog *log, Bytes key, uint32_t command, int level);
extern RowFate key_log_fate(const KeyLog *log, Bytes key, uint32_t command);

/* These do not fail. */
extern void key_log_clear(KeyLog *log);
extern void key_log_end_level(KeyLog *log, int level, bool committed);

#endif /* PAIMON_KEY_LOG_H */
