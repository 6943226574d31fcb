/*
 * value.h
 *	  One value of any type: a literal, a statistic, a key, an accumulator.
 *
 * A Value does not know its type, and borrows its bytes and items.
 */
#ifndef PAIMON_VALUE_H
#define PAIMON_VALUE_H

#include "base/text.h"
#include "vector/type.h"

typedef struct Value
{
	bool is_null;
	union
	{
		Int128 integer; /* booleans and every integer storage, in the type's unit */
		double real;	/* FLOAT too */
		Bytes bytes;
		struct /* a list's elements, or a struct's fields */
		{
			struct Value *items;
			int count;
		};
	};
} Value;

/* The rows of a batch may all share one huge string, so work on a longer one checks interrupts. */
#define LONG_STRING_BYTES 4096

#define NULL_VALUE ((Value){.is_null = true})

static inline Value
value_of_integer(Int128 integer)
{
	return (Value){.integer = integer};
}

static inline Value
value_of_real(double real)
{
	return (Value){.real = real};
}

static inline Value
value_of_bytes(Bytes bytes)
{
	return (Value){.bytes = bytes};
}

static inline Value
value_of_string(const char *string)
{
	return string ? value_of_bytes(bytes_of_string(string)) : NULL_VALUE;
}

static inline Value
value_of_items(Value *items, int count)
{
	return (Value){.items = items, .count = count};
}

/* An array of them; NULL for NULL. */
extern Value value_of_strings(const StringList *strings);

/* Java's order, by which keys are sorted: NULL first, -0 below 0, NaN last. */
extern int value_compare(const DataType *type, Value a, Value b);

/* A deep copy in the current arena. */
extern Value value_copy(const DataType *type, Value value);

#endif /* PAIMON_VALUE_H */
