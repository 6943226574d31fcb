/*
 * word_table.h
 *	  Numbers for keys that are a fixed count of 64-bit words.
 */
#ifndef PAIMON_WORD_TABLE_H
#define PAIMON_WORD_TABLE_H

#include "base/base.h"

#define NO_KEY UINT32_MAX

typedef struct WordTable WordTable;

/* Gives out the numbers, so that several tables can share one sequence. */
typedef struct Numbering
{
	uint32_t next;
	uint16_t *added; /* the places, among the keys of a call, of those that were new */
	int nadded;
} Numbering;

/* It grows in the current arena. */
extern WordTable *word_table_create(int nwords);

/* The keys lie one after another. An absent key's number is NO_KEY. */
extern void word_table_find(const WordTable *table, const uint64_t *keys, int count,
							uint32_t *numbers);

/* The same, but absent keys are added. */
extern void word_table_insert(WordTable *table, const uint64_t *keys, int count, uint32_t *numbers,
							  Numbering *numbering);

static inline uint64_t
hash_word(uint64_t hash, uint64_t word)
{
	UInt128 product = (UInt128) (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t) product ^ (uint64_t) (product >> 64);
}

#endif /* PAIMON_WORD_TABLE_H */
