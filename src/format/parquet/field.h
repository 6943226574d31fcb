/*
 * field.h
 *	  Matching a wanted type to a file's schema, and assembling its vectors.
 */
#ifndef PAIMON_FIELD_H
#define PAIMON_FIELD_H

#include "format/parquet/column.h"
#include "vector/batch.h"

typedef struct FieldReader FieldReader;

/* The readers of a row type's fields, and the columns of the file that they use. */
typedef struct RowReader
{
	InputFile *file;
	FieldReader **fields;
	ColumnReader **columns;
	int ncolumns;
} RowReader;

/* Fails if a field of the file cannot hold the type that is wanted of it. */
extern RowReader row_reader_create(const Footer *footer, const DataType *row_type);

/* Rows count from the start of the row group.  The vector is valid as column.h says. */
extern const Vector *field_reader_read(FieldReader *field, const BatchReader *batch,
									   int64_t first_row);

/* The same for one member of a struct. NULL if the file does not store it as such. */
extern const Vector *field_reader_read_member(FieldReader *field, int member,
											  const BatchReader *batch, int64_t first_row);

/* Whether the file lacks the field, which then is NULL throughout. */
extern bool field_reader_is_absent(const FieldReader *field);

/* The column of a field that is just one scalar; else NULL. */
extern ColumnReader *field_reader_column(const FieldReader *field);

#endif /* PAIMON_FIELD_H */
