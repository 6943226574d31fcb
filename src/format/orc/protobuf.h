/*
 * protobuf.h
 *	  Fields of Protocol Buffers messages, in which ORC keeps its metadata.
 *
 * Messages stay encoded, and each call scans one.  That suits ORC's, which are
 * small or asked for few fields.
 */
#ifndef PAIMON_PROTOBUF_H
#define PAIMON_PROTOBUF_H

#include "base/base.h"

typedef struct ProtoList
{
	Bytes *items;
	int count;
} ProtoList;

typedef struct ProtoIntegers
{
	uint64_t *items;
	int count;
} ProtoIntegers;

extern bool proto_has(Bytes message, int number);

/* Any fixed or variable-length number, as its bits; 0 if it is absent. */
extern uint64_t proto_integer(Bytes message, int number);

/* A string or message; empty if it is absent. */
extern Bytes proto_bytes(Bytes message, int number);

/* Repeated fields.  Integers may be packed or not. */
extern ProtoList proto_list(Bytes message, int number);
extern ProtoIntegers proto_integers(Bytes message, int number);

#endif /* PAIMON_PROTOBUF_H */
