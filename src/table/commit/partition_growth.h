/*
 * partition_growth.h
 *	  The statistics that a REST catalog is told with each commit.
 */
#ifndef PAIMON_PARTITION_GROWTH_H
#define PAIMON_PARTITION_GROWTH_H

#include "catalog/publish.h"
#include "table/version.h"

/* Sets the publication's partitions from the records of its manifest. */
extern void publication_count_growth(Publication *publication, const TableVersion *version,
									 DataFileList records);

#endif /* PAIMON_PARTITION_GROWTH_H */
