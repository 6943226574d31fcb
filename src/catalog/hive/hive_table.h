/*
 * hive_table.h
 *	  A Paimon table as a Hive metastore describes it.
 */
#ifndef PAIMON_HIVE_TABLE_H
#define PAIMON_HIVE_TABLE_H

#include "catalog/hive/thrift_binary.h"
#include "catalog/metastore/metastore.h"

/* Holds a location that the metastore itself cannot reach. */
#define LOCATION_PARAMETER "paimon_location"

extern bool hive_table_is_paimon(const Thrift *table);
extern const char *hive_table_name(const Thrift *table);
extern void hive_table_set_name(Thrift *table, const char *name);
extern TableEntry hive_table_entry(const Thrift *table);

/* The entry's audit names the owner. */
extern Thrift *hive_table_create(TableName name, const TableEntry *entry,
								 const Properties *properties, const TableSchema *schema,
								 bool has_location_in_properties);

/* Gives it the schema's columns, and those properties in place of the old ones. */
extern void hive_table_update(Thrift *table, const Properties *old, const Properties *properties,
							  const TableSchema *schema);

#endif /* PAIMON_HIVE_TABLE_H */
