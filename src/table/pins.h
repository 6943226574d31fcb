/*
 * pins.h
 *	  The snapshots that a statement or transaction has seen, and must see again.
 */
#ifndef PAIMON_PINS_H
#define PAIMON_PINS_H

#include "spec/schema.h"
#include "spec/snapshot.h"

typedef struct Pin
{
	const TableSnapshot *snapshot; /* NULL for a table with no commit */
	const TableSchema *schema;
} Pin;

typedef struct PinSet PinSet;

/* The set, and its copies of pins, live in the arena that is current now. */
extern PinSet *pins_create(void);

extern const Pin *pins_find(const PinSet *pins, const char *key);
extern void pins_add(PinSet *pins, const char *key, Pin pin);

/* The same for a table of another format, whose pin is a document of its own design. */
extern const Json *pins_find_json(const PinSet *pins, const char *key);
extern void pins_add_json(PinSet *pins, const char *key, const Json *pin);

/* To hand the set to another process. */
extern const char *pins_export(const PinSet *pins);
extern PinSet *pins_import(const char *exported);

#endif /* PAIMON_PINS_H */
