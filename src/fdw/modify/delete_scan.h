/*
 * delete_scan.h
 *	  The scan of a DELETE that needs nothing of its rows but which they are.
 */
#ifndef PAIMON_DELETE_SCAN_H
#define PAIMON_DELETE_SCAN_H

#include "nodes/execnodes.h"

#include "bridge/binding.h"

typedef struct DeleteScan
{
	ForeignScanState *state;
	Node *conditions;
	Binding *binding; /* of the columns that they use */
} DeleteScan;

/*
 * NULL unless the statement deletes every row that the table's scan returns, and
 * shows them to nobody.  An append table's scan then stops reading the other columns.
 */
extern const DeleteScan *delete_scan_prepare(ModifyTableState *node, const ResultRelInfo *result);

#endif /* PAIMON_DELETE_SCAN_H */
