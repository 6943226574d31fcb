/*
 * value_parse.h
 *	  Reading values from text, as Java Paimon's casts do.
 */
#ifndef PAIMON_VALUE_PARSE_H
#define PAIMON_VALUE_PARSE_H

#include "base/calendar.h"
#include "vector/value.h"

/*
 * For BOOLEAN, numbers, dates and times.  False for text that Java rejects.  A
 * DECIMAL with too many digits for its type is NULL.
 */
extern bool value_parse(const DataType *type, Bytes bytes, TimeZone zone, Value *value);

#endif /* PAIMON_VALUE_PARSE_H */
