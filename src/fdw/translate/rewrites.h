/*
 * rewrites.h
 *	  Expressions restated in terms of others that have kernels.
 */
#ifndef PAIMON_REWRITES_H
#define PAIMON_REWRITES_H

#include "nodes/primnodes.h"

/*
 * An expression with the same values and errors, or NULL if none is better. It
 * may refer twice to a part of the original, which is not changed.
 */
extern Node *rewrite_for_kernels(Node *node);

#endif /* PAIMON_REWRITES_H */
