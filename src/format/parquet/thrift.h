/*
 * thrift.h
 *	  Thrift's compact protocol, in which Parquet writes its metadata.
 *
 * Nothing here raises an error, because a page header's length is not known
 * until it has been parsed.  Input that is cut short or malformed sets a flag,
 * which the caller must check, and from then on reads as zeros and empty lists.
 */
#ifndef PAIMON_THRIFT_H
#define PAIMON_THRIFT_H

#include "base/base.h"

typedef enum ThriftType
{
	THRIFT_STOP,
	THRIFT_TRUE,
	THRIFT_FALSE,
	THRIFT_BYTE,
	THRIFT_I16,
	THRIFT_I32,
	THRIFT_I64,
	THRIFT_DOUBLE,
	THRIFT_BINARY,
	THRIFT_LIST,
	THRIFT_SET,
	THRIFT_MAP,
	THRIFT_STRUCT,
	THRIFT_UUID,
} ThriftType;

typedef struct Thrift
{
	const uint8_t *next;
	const uint8_t *end;
	ThriftType type; /* of the value that comes next */
	bool broken;
} Thrift;

typedef struct ThriftList
{
	int count;
	int index; /* of the item being read */
	ThriftType type;
} ThriftList;

/* The input holds a struct. */
extern Thrift thrift_over(Bytes input);

/*
 * Moves to a struct's next field, whose value must then be read or skipped:
 *	  for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
 */
extern int thrift_enter(Thrift *thrift);
extern bool thrift_next_field(Thrift *thrift, int *id);

/* Likewise for a list.  Its count does not exceed the bytes that remain. */
extern ThriftList thrift_list(Thrift *thrift);
extern bool thrift_next_item(Thrift *thrift, ThriftList *list);

extern bool thrift_boolean(Thrift *thrift);		 /* a field's */
extern bool thrift_boolean_item(Thrift *thrift); /* a list's, which takes a byte */
extern int32_t thrift_int32(Thrift *thrift);
extern int64_t thrift_int64(Thrift *thrift);
extern Bytes thrift_binary(Thrift *thrift);
extern void thrift_skip(Thrift *thrift);

/* Skips a union, and returns the id of its member. */
extern int thrift_union_id(Thrift *thrift);

#endif /* PAIMON_THRIFT_H */
