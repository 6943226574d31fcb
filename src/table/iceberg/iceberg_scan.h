/*
 * iceberg_scan.h
 *	  Iceberg and DataShard as a table format.
 */
#ifndef PAIMON_ICEBERG_SCAN_H
#define PAIMON_ICEBERG_SCAN_H

#include "table/read/table_format.h"

extern const TableFormat iceberg_table_format;

#endif /* PAIMON_ICEBERG_SCAN_H */
