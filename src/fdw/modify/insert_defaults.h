/*
 * insert_defaults.h
 *	  Paimon's column defaults, which replace the NULLs of an inserted row.
 */
#ifndef PAIMON_INSERT_DEFAULTS_H
#define PAIMON_INSERT_DEFAULTS_H

#include "executor/tuptable.h"
#include "utils/relcache.h"

#include "bridge/source.h"

typedef struct InsertDefaults InsertDefaults;

/* NULL if the table has none. */
extern InsertDefaults *insert_defaults_create(const Source *source, Relation relation);

/* Puts them in the row, for bounds, triggers and RETURNING to see.  False if it needs none. */
extern bool insert_defaults_apply(InsertDefaults *defaults, TupleTableSlot *row);

/*
 * For the row that was last given to that: the exact value of a Paimon column
 * that takes its default, which the foreign table may omit.  Otherwise NULL.
 */
extern const Value *insert_defaults_value(const InsertDefaults *defaults, int column);

#endif /* PAIMON_INSERT_DEFAULTS_H */
