/*
 * column.h
 *	  Reading one Parquet column, forwards, through one chunk after another.
 *
 * Rows are counted from the start of the chunk.  Those that are not asked for
 * are passed over, and a page is read only if one of its rows is wanted.  What
 * a read returns is valid until the next, or until the current arena ends.
 */
#ifndef PAIMON_COLUMN_H
#define PAIMON_COLUMN_H

#include "format/parquet/convert.h"
#include "format/parquet/footer.h"

typedef struct ColumnReader ColumnReader;

/* The levels of every entry in some rows. */
typedef struct Levels
{
	const uint8_t *repetition; /* NULL if the column is not in a list */
	const uint8_t *definition;
	int count;
} Levels;

/*
 * An entry whose definition level is below slot_level stands for an empty or
 * NULL list, and has no slot in the vector.
 */
extern ColumnReader *column_reader_create(InputFile *file, const SchemaNode *node,
										  const DataType *type, int slot_level);

extern const Converter *column_reader_converter(const ColumnReader *reader);
extern int column_reader_position(const ColumnReader *reader); /* among the file's columns */

extern void column_reader_start(ColumnReader *reader, const ColumnChunk *chunk, int64_t nrows);

/* For a column that is not in a list.  Rows outside the selection may hold anything. */
extern const Vector *column_reader_read(ColumnReader *reader, int64_t first_row, int nrows,
										Selection selection);

/* For a column inside a struct or list. */
extern const Vector *column_reader_read_nested(ColumnReader *reader, int64_t first_row, int nrows,
											   Levels *levels);

/* The chunk's dictionary, before any read; NULL if it has none or that has more entries. */
extern const Vector *column_reader_dictionary(ColumnReader *reader, int64_t max_entries);

#endif /* PAIMON_COLUMN_H */
