/*
 * join_node.h
 *	  The executor node of a hash join on batches.
 */
#ifndef PAIMON_JOIN_NODE_H
#define PAIMON_JOIN_NODE_H

#include "nodes/extensible.h"

extern const CustomScanMethods join_node_methods;

#endif /* PAIMON_JOIN_NODE_H */
