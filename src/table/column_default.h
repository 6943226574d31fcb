/*
 * column_default.h
 *	  The value that a column's default stands for.
 */
#ifndef PAIMON_COLUMN_DEFAULT_H
#define PAIMON_COLUMN_DEFAULT_H

#include "base/calendar.h"
#include "vector/value.h"

/*
 * NULL_VALUE if the field has no default; FAIL_BAD_VALUE if it is not a value of
 * the field's type, which is scalar.  The zone stands for the JVM's.
 */
extern Value column_default(const Field *field, TimeZone zone);

#endif /* PAIMON_COLUMN_DEFAULT_H */
