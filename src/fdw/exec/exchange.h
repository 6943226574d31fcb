/*
 * exchange.h
 *	  Rows that the processes of a parallel plan hand to each other.
 *
 * First each process sends its rows, and waits for those that are still sending.
 * Then either each reads all the rows, or they share them out by the hash of a key.
 */
#ifndef PAIMON_EXCHANGE_H
#define PAIMON_EXCHANGE_H

#include "access/parallel.h"
#include "nodes/execnodes.h"

#include "compute/spill.h"

/* One process's end of an exchange. */
typedef struct Exchange Exchange;

extern Size exchange_shared_size(void);

/* For the leader, and for a worker. NULL if there is no shared memory, and so no worker. */
extern Exchange *exchange_create(void *memory, const ParallelContext *context, const EState *estate,
								 Workspace *workspace);
extern Exchange *exchange_attach(void *memory, const EState *estate, Workspace *workspace);

/* For the leader, before the workers are started again. */
extern void exchange_reset(Exchange *exchange);

/* After a pass: closes the files that this process has open. */
extern void exchange_close(Exchange *exchange);

/*
 * Returns when all rows have been sent. If the input is not partial, just one process
 * reads it. Without keys, the rows stay together for exchange_open_all().
 */
extern void exchange_send(Exchange *exchange, BatchReader *input, bool is_partial, KeyList keys);

/* All the rows, which every process gets in the same order and at the same positions. */
extern BatchReader *exchange_open_all(Exchange *exchange, const DataType *row_type);

/* All the rows of some keys, which no other process gets; NULL if none are left. */
extern BatchReader *exchange_take_partition(Exchange *exchange, const DataType *row_type);

/*
 * The processes can also mark rows by their position. exchange_begin_marking() returns
 * false to a process that comes after the others have finished. exchange_end_marking()
 * returns true only to the last to finish, which can then see all the marks.
 */
extern bool exchange_begin_marking(Exchange *exchange);
extern void exchange_mark(Exchange *exchange, const Vector *positions, Selection rows);
extern bool exchange_end_marking(Exchange *exchange);

/* Those rows of a batch from exchange_open_all() that are marked, or that are not. */
extern Selection exchange_select(Exchange *exchange, const BatchReader *rows, bool is_marked);

#endif /* PAIMON_EXCHANGE_H */
