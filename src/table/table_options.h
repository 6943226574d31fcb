/*
 * table_options.h
 *	  The options of a new table, from what people type to what Java reads.
 */
#ifndef PAIMON_TABLE_OPTIONS_H
#define PAIMON_TABLE_OPTIONS_H

#include "base/properties.h"

/*
 * Respells the names and values of the common options; a bad value is
 * FAIL_BAD_ARGUMENT.  Others pass unchanged, for Java too accepts any name.
 */
extern Properties table_options_normalize(const Properties *options);

#endif /* PAIMON_TABLE_OPTIONS_H */
