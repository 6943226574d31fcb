/*
 * memo.h
 *	  The results of a slow call, by the value of its one argument that varies.
 */
#ifndef PAIMON_MEMO_H
#define PAIMON_MEMO_H

#include "compute/kernels/kernel.h"

/* In the current arena. It stops growing at about that size. */
extern Memo *memo_create(size_t max_bytes);

/* As the call's fallback, which it spares the rows whose argument it has seen before. */
extern const Vector *memo_compute(Expression *call, const Vector *const *args, Rows rows);

#endif /* PAIMON_MEMO_H */
