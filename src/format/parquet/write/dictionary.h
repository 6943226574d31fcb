/*
 * dictionary.h
 *	  The distinct values of a column chunk, numbered as they come.
 */
#ifndef PAIMON_DICTIONARY_H
#define PAIMON_DICTIONARY_H

#include "base/buffer.h"

typedef struct Dictionary
{
	int width; /* of a value: 4, 8, or 0 for Bytes */
	uint32_t count;
	ByteBuffer plain;	/* the values, as the dictionary page has them */
	ByteBuffer offsets; /* for Bytes: a uint32_t for each value, into plain */
	uint32_t *slots;	/* a hash table of codes plus 1 */
	int slot_bits;
} Dictionary;

/* It grows in the arena that is current now. */
extern Dictionary *dictionary_create(int width);

/* Values are equal if their bits are, so both zeros and every NaN are kept. */
extern void dictionary_encode(Dictionary *dictionary, const void *values, int count,
							  uint32_t *codes);

/* A value in the PLAIN encoding. */
extern Bytes dictionary_entry(const Dictionary *dictionary, uint32_t code);

/* Frees all but the page's contents. */
extern void dictionary_close(Dictionary *dictionary);

#endif /* PAIMON_DICTIONARY_H */
