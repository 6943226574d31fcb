/*
 * levels.h
 *	  The repetition and definition levels of a page.
 */
#ifndef PAIMON_LEVELS_H
#define PAIMON_LEVELS_H

#include "format/parquet/page.h"
#include "format/parquet/rle.h"

/* Takes the levels from the front of a loaded page, which it may rewrite. */
extern void levels_start(const Page *page, const SchemaNode *node, ByteCursor *input,
						 RleDecoder *repetition, RleDecoder *definition);

extern int levels_count_from(const uint8_t *levels, int count, uint8_t least);

/*
 * Gives a flag for each level from slot_level up: 1 if it is below
 * present_level.  May write one flag too many.
 */
extern void levels_to_nulls(const uint8_t *restrict levels, int count, uint8_t slot_level,
							uint8_t present_level, uint8_t *restrict nulls);

#endif /* PAIMON_LEVELS_H */
