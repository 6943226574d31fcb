/*
 * variant.h
 *	  Walking through a VARIANT, which is a binary value and its dictionary of keys.
 */
#ifndef PAIMON_VARIANT_H
#define PAIMON_VARIANT_H

#include "vector/value.h"

typedef enum VariantEvent
{
	VARIANT_NULL,
	VARIANT_SCALAR,
	VARIANT_KEY, /* comes before each value in an object */
	VARIANT_BEGIN_OBJECT,
	VARIANT_END_OBJECT,
	VARIANT_BEGIN_ARRAY,
	VARIANT_END_ARRAY,
} VariantEvent;

/*
 * A scalar or key comes with its type, which is valid only during the call, and
 * its value, whose bytes are in the input or the current arena.  For other
 * events the type is NULL.  Every integer is a BIGINT.  A key, a UUID and a
 * time of day are each a STRING, which need not be valid UTF-8.
 */
typedef void (*VariantVisitor)(void *arg, VariantEvent event, const DataType *type, Value value);

/*
 * Reports the parts of the value in order.  Malformed input is FAIL_DAMAGED, and
 * containers more than MAX_NESTING deep FAIL_LIMIT.  There are at most two events
 * for each byte of the value.
 */
extern void variant_walk(Bytes value, Bytes metadata, VariantVisitor visit, void *arg);

#endif /* PAIMON_VARIANT_H */
