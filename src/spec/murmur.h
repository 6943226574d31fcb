/*
 * murmur.h
 *	  MurmurHash3 in 32 bits, by which both Paimon and Iceberg choose buckets.
 */
#ifndef PAIMON_MURMUR_H
#define PAIMON_MURMUR_H

#include "base/cursor.h"

static inline uint32_t
rotate_left(uint32_t word, int bits)
{
	return word << bits | word >> (32 - bits);
}

static inline uint32_t
murmur_scramble(uint32_t word)
{
	return rotate_left(word * 0xcc9e2d51, 15) * 0x1b873593;
}

/* To hash whole words as they come, start with the seed, mix each in, and finish. */
static inline uint32_t
murmur_mix(uint32_t hash, uint32_t word)
{
	return rotate_left(hash ^ murmur_scramble(word), 13) * 5 + 0xe6546b64;
}

static inline uint32_t
murmur_finish(uint32_t hash, size_t length)
{
	hash ^= (uint32_t) length;
	hash = (hash ^ hash >> 16) * 0x85ebca6b;
	hash = (hash ^ hash >> 13) * 0xc2b2ae35;
	return hash ^ hash >> 16;
}

static inline uint32_t
murmur_hash(Bytes bytes, uint32_t seed)
{
	size_t whole = bytes.length & ~(size_t) 3;
	uint32_t hash = seed;
	uint32_t rest = 0;

	for (size_t i = 0; i < whole; i += 4)
		hash = murmur_mix(hash, load_le32(bytes.data + i));
	for (size_t i = whole; i < bytes.length; i++)
		rest |= (uint32_t) bytes.data[i] << 8 * (i - whole);
	return murmur_finish(hash ^ murmur_scramble(rest), bytes.length);
}

#endif /* PAIMON_MURMUR_H */
