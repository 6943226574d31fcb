/*
 * admin_functions.h
 *	  What the functions that create and drop things share.
 */
#ifndef PAIMON_ADMIN_FUNCTIONS_H
#define PAIMON_ADMIN_FUNCTIONS_H

#include "catalog/catalog.h"
#include "table/define/table_definition.h"

/* A drop takes effect at once, and a user inside a transaction would expect ROLLBACK to undo it. */
extern void refuse_transaction_block(const char *function);

typedef enum Creation
{
	TABLE_CREATED,
	TABLE_REGISTERED, /* its files were at its option "path" already */
	TABLE_EXISTED,
} Creation;

/*
 * Completes the definition with the default options, and creates the table.  The
 * string is for a keyed table's option "bucket"; NULL leaves Paimon's dynamic buckets.
 */
extern Creation create_defined_table(Catalog *catalog, TableName name, TableDefinition *definition,
									 const char *default_buckets, bool if_not_exists);

#endif /* PAIMON_ADMIN_FUNCTIONS_H */
