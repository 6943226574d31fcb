/*
 * table_options.h
 *	  A Paimon table's options, from what people type to what Java reads.
 */
#ifndef PAIMON_TABLE_OPTIONS_H
#define PAIMON_TABLE_OPTIONS_H

#include "base/properties.h"

/*
 * Respells the names and values of the common options; a bad value is
 * FAIL_BAD_ARGUMENT.  Others pass unchanged, for Java too accepts any name.
 */
extern Properties table_options_normalize(const Properties *options);

/* Java's spelling of one of the common options; NULL for any other name. */
extern const char *table_option_known_name(const char *name);

#endif /* PAIMON_TABLE_OPTIONS_H */
