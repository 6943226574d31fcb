/*
 * row_watch.h
 *	  What a scan must do besides when its rows are to be changed or locked.
 */
#ifndef PAIMON_ROW_WATCH_H
#define PAIMON_ROW_WATCH_H

#include "nodes/execnodes.h"

#include "bridge/source.h"

typedef struct RowWatch RowWatch;

/* For a scan of that range table entry as that user.  NULL if its rows are merely read. */
extern RowWatch *row_watch_create(EState *estate, Index rtindex, const Source *source, Oid userid);

/* Takes each batch that has rows to return, of a reader from table_scan_open(). */
extern void row_watch_batch(RowWatch *watch, BatchReader *reader);

/* Sets the ctid of that selected row of the last batch, if it is changed by its address. */
extern void row_watch_locate(const RowWatch *watch, int index, ItemPointer ctid);

#endif /* PAIMON_ROW_WATCH_H */
