/*
 * mapped_key.h
 *	  Keeping keys that differ in Paimon apart on their way to the target.
 *
 * Two keys could become one in the cast to the foreign table's type, in the cast
 * to the target's, or in the target's unique index.  Types that would do so for
 * ordinary values are refused.  For the others, the first such row is an error.
 */
#ifndef PAIMON_MAPPED_KEY_H
#define PAIMON_MAPPED_KEY_H

#include "jobs/subscribe/mapping.h"

/* Whether values that differ still differ after the cast, but see key_check_lengths(). */
extern bool cast_keeps_identity(SqlType from, SqlType to);

/* Whether "=" holds for some values whose text differs, as under a case-insensitive collation. */
extern bool equality_is_loose(Oid type, Oid collation);

/* Has the binding raise for a string key that its declared type would change. */
extern void key_watch_conversion(Binding *binding, TupleDesc source);

/* Raises unless the target can hold the key and has an index on it.  Sets keys_may_collide. */
extern void key_check_mapping(Mapping *mapping, Relation target);

/* Raises if varchar(n) would cut blanks off a key or partition of the rows last converted. */
extern void key_check_lengths(const Mapping *mapping, int nrows);

#endif /* PAIMON_MAPPED_KEY_H */
