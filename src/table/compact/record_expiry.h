/*
 * record_expiry.h
 *	  The rows that "record-level.expire-time" lets a compaction drop.
 */
#ifndef PAIMON_RECORD_EXPIRY_H
#define PAIMON_RECORD_EXPIRY_H

#include "spec/schema.h"
#include "vector/value.h"

typedef struct RecordExpiry
{
	int column; /* among the table's */
	const DataType *type;
	int64_t oldest_kept; /* in seconds since 1970 */
} RecordExpiry;

/* As of now; NULL if the table's rows do not expire. */
extern const RecordExpiry *record_expiry_of(const TableSchema *schema);

/* A row whose time is NULL never does. */
extern bool record_has_expired(const RecordExpiry *expiry, Value time);

#endif /* PAIMON_RECORD_EXPIRY_H */
