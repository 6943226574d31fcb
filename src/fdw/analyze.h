/*
 * analyze.h
 *	  ANALYZE of a foreign table.
 */
#ifndef PAIMON_ANALYZE_H
#define PAIMON_ANALYZE_H

#include "foreign/fdwapi.h"

extern bool fdw_analyze_table(Relation relation, AcquireSampleRowsFunc *acquire,
							  BlockNumber *pages);

#endif /* PAIMON_ANALYZE_H */
