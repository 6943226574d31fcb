/*
 * aggregate_node.h
 *	  The executor node of aggregation on batches.
 */
#ifndef PAIMON_AGGREGATE_NODE_H
#define PAIMON_AGGREGATE_NODE_H

#include "nodes/extensible.h"

extern const CustomScanMethods aggregate_node_methods;

#endif /* PAIMON_AGGREGATE_NODE_H */
