/*
 * definition_rules.h
 *	  What Java demands of a table's columns, keys and options.
 */
#ifndef PAIMON_DEFINITION_RULES_H
#define PAIMON_DEFINITION_RULES_H

#include "base/error.h"
#include "table/define/table_definition.h"

#define require_valid(condition, ...) \
	do \
	{ \
		if (!(condition)) \
			fail(FAIL_BAD_ARGUMENT, __VA_ARGS__); \
	} while (0)

/* FAIL_BAD_ARGUMENT for a table that Java would refuse. */
extern void definition_check(const TableDefinition *table);

/* The same for its merge engine; and FAIL_UNSUPPORTED for a table that we could not read. */
extern void definition_check_readable(const TableSchema *schema);

#endif /* PAIMON_DEFINITION_RULES_H */
