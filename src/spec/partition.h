/*
 * partition.h
 *	  The directory names of partitions.
 */
#ifndef PAIMON_PARTITION_H
#define PAIMON_PARTITION_H

#include "base/calendar.h"
#include "spec/schema.h"

/* What stands for a NULL or blank value. */
extern const char *partition_default_name(const TableSchema *schema);

/*
 * The relative path "k1=v1/k2=v2" of a partition, given as a binary row, or ""
 * if the table has none.  Java's spelling comes first, then any other that
 * pypaimon would have used.
 */
extern StringList partition_paths(const TableSchema *schema, Bytes partition, TimeZone zone);

#endif /* PAIMON_PARTITION_H */
