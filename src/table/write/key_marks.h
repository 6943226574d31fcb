/*
 * key_marks.h
 *	  Numbers noted against any number of keys, in bounded memory.
 */
#ifndef PAIMON_KEY_MARKS_H
#define PAIMON_KEY_MARKS_H

#include "base/memory.h"

typedef struct KeyMarks KeyMarks;

/* It lives in the arena that is current now, as does its temporary file. */
extern KeyMarks *key_marks_create(void);

/* A mark is not 0, and a key may have several.  After an error, the earlier ones are intact. */
extern void key_marks_add(KeyMarks *marks, Bytes key, uint32_t mark);

/* Shows the visitor each mark of the key at least once, in no order. */
typedef void (*MarkVisitor)(void *arg, uint32_t mark);
extern void key_marks_visit(const KeyMarks *marks, Bytes key, MarkVisitor visitor, void *arg);

#endif /* PAIMON_KEY_MARKS_H */
