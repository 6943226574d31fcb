/*
 * folding.h
 *	  From buffered rows, which may repeat a key, to sorted runs, which may not.
 */
#ifndef PAIMON_FOLDING_H
#define PAIMON_FOLDING_H

#include "table/write/row_buffer.h"

/*
 * Takes rows as row_buffer_order() leaves them.  There is nearly always one run;
 * several must be written in their order.  Rows that it builds join the buffer.
 */
extern BucketRowsList fold_rows(RowBuffer *buffer, const BucketRows *ordered);

#endif /* PAIMON_FOLDING_H */
