/*
 * change_rules.h
 *	  Which types and options of an existing table may change.
 */
#ifndef PAIMON_CHANGE_RULES_H
#define PAIMON_CHANGE_RULES_H

#include "spec/schema.h"

/* Each raises FAIL_BAD_ARGUMENT where Java would refuse. */

/* For a column's type, or that of its elements. */
extern void check_type_change(const TableSchema *schema, const char *column, const DataType *from,
							  const DataType *to);

/* The value is NULL if the option is to be removed. */
extern void check_option_change(const TableSchema *schema, bool has_snapshots, const char *name,
								const char *value);

/* The options, with the column's new name in those where Java replaces it. */
extern Properties options_after_rename(const Properties *options, const char *column,
									   const char *new_name);

/* A copy of the list with that name replaced. */
extern StringList names_after_rename(StringList names, const char *column, const char *new_name);

#endif /* PAIMON_CHANGE_RULES_H */
