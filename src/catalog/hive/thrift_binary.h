/*
 * thrift_binary.h
 *	  Messages in Thrift's binary protocol, as trees of values.
 *
 * A tree keeps the fields that we do not know, so that an object can be changed and sent
 * back without loss.  NULL stands for an absent value, and every reader accepts it.  A value
 * of the wrong type is FAIL_DAMAGED.
 */
#ifndef PAIMON_THRIFT_BINARY_H
#define PAIMON_THRIFT_BINARY_H

#include "base/buffer.h"
#include "base/properties.h"
#include "base/text.h"

typedef struct Thrift Thrift;

typedef enum MessageKind
{
	MESSAGE_CALL = 1,
	MESSAGE_REPLY = 2,
	MESSAGE_EXCEPTION = 3, /* of the protocol, such as an unknown method */
} MessageKind;

typedef struct ThriftMessage
{
	MessageKind kind;
	const char *method;
	int32_t sequence;
	Thrift *body; /* a struct */
} ThriftMessage;

/* A message does not say how long it is.  So the source gives that many bytes, or raises. */
typedef void (*ThriftSource)(void *arg, uint8_t *target, size_t length);

extern ThriftMessage thrift_read_message(ThriftSource source, void *arg);
extern Bytes thrift_format_message(ThriftMessage message);

extern Thrift *thrift_member(const Thrift *structure, int id);
extern Thrift *thrift_first_member(const Thrift *structure, int *id);
extern const char *thrift_get_string(const Thrift *structure, int id, const char *fallback);
extern int64_t thrift_get_integer(const Thrift *structure, int id, int64_t fallback);
extern Properties thrift_get_properties(const Thrift *structure, int id);
extern int thrift_length(const Thrift *list);
extern Thrift *thrift_item(const Thrift *list, int index);
extern StringList thrift_as_strings(const Thrift *list);

extern Thrift *thrift_new_boolean(bool value);
extern Thrift *thrift_new_int32(int32_t value);
extern Thrift *thrift_new_int64(int64_t value);
extern Thrift *thrift_new_string(const char *string); /* passes NULL through */
extern Thrift *thrift_new_strings(StringList strings);
extern Thrift *thrift_new_properties(const Properties *properties);

/* Each has at least one argument.  Fields are numbered from 1, and a NULL is left out. */
#define THRIFT_VALUES(...) (Thrift *[]){__VA_ARGS__}, COUNT_OF(((Thrift *[]){__VA_ARGS__}))
#define THRIFT_STRUCT(...) thrift_new_struct(THRIFT_VALUES(__VA_ARGS__))
#define THRIFT_LIST(...) thrift_new_list(THRIFT_VALUES(__VA_ARGS__))

extern Thrift *thrift_new_struct(Thrift **fields, int count);
extern Thrift *thrift_new_list(Thrift **items, int count); /* if empty, one of structs */

/* Replaces any earlier value. */
extern void thrift_put(Thrift *structure, int id, Thrift *value);

#endif /* PAIMON_THRIFT_BINARY_H */
