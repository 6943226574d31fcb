/*
 * roaring64.h
 *	  Bitmaps of 64-bit values as the Java class Roaring64Bitmap serialises them.
 */
#ifndef PAIMON_ROARING64_H
#define PAIMON_ROARING64_H

#include "base/base.h"

extern Bytes roaring64_union(Bytes a, Bytes b);

#endif /* PAIMON_ROARING64_H */
