/*
 * top_n_node.h
 *	  The executor node that drops rows which ORDER BY with LIMIT cannot return.
 */
#ifndef PAIMON_TOP_N_NODE_H
#define PAIMON_TOP_N_NODE_H

#include "nodes/extensible.h"

extern const CustomScanMethods top_n_node_methods;

#endif /* PAIMON_TOP_N_NODE_H */
