/*
 * cast.h
 *	  Java Paimon's casts between scalar types, for files written before a
 *	  column's type changed.
 */
#ifndef PAIMON_CAST_H
#define PAIMON_CAST_H

#include "base/calendar.h"
#include "vector/value.h"

typedef struct Cast Cast;

/*
 * NULL if every stored value is already its own result, in the same storage and
 * unit; FAIL_UNSUPPORTED if there is no such cast.  The zone stands for the JVM's.
 */
extern const Cast *cast_find(const DataType *from, const DataType *to, TimeZone zone);

/* The value is not NULL, but the result may be.  Text that does not parse is FAIL_BAD_VALUE. */
extern Value cast_value(const Cast *cast, Value value);

/* As many of the low bits as the integer type has, which is how Java narrows and overflows. */
extern Int128 integer_wrap(const DataType *type, Int128 integer);

#endif /* PAIMON_CAST_H */
