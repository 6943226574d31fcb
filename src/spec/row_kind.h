/*
 * row_kind.h
 *	  What a record of a keyed table does, and the columns that say so.
 */
#ifndef PAIMON_ROW_KIND_H
#define PAIMON_ROW_KIND_H

#include "base/base.h"

/* The ids that Paimon gives to columns of its own. */
#define FIELD_ID_SEQUENCE_NUMBER (INT32_MAX - 1)
#define FIELD_ID_VALUE_KIND (INT32_MAX - 2)
#define FIELD_ID_ROW_KIND (INT32_MAX - 4)
#define FIELD_ID_ROW_ID (INT32_MAX - 5)

/* As stored in _VALUE_KIND. */
typedef enum RowKind
{
	ROW_INSERT,
	ROW_UPDATE_BEFORE,
	ROW_UPDATE_AFTER,
	ROW_DELETE,
} RowKind;

static inline bool
row_kind_retracts(RowKind kind)
{
	return kind == ROW_UPDATE_BEFORE || kind == ROW_DELETE;
}

static inline const char *
row_kind_name(RowKind kind)
{
	static const char *const names[] = {"+I", "-U", "+U", "-D"};

	return names[kind];
}

#endif /* PAIMON_ROW_KIND_H */
