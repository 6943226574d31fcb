/*
 * footer.h
 *	  A Parquet file's metadata.
 *
 * Loading a footer only notes where each column chunk is described.  The
 * description is parsed when it is asked for, which for most of a wide file's
 * columns is never.
 */
#ifndef PAIMON_FOOTER_H
#define PAIMON_FOOTER_H

#include "format/parquet/parquet_schema.h"
#include "io/file_io.h"

/* Numbered as in the file. */
typedef enum Encoding
{
	ENCODING_PLAIN = 0,
	ENCODING_PLAIN_DICTIONARY = 2,
	ENCODING_RLE = 3,
	ENCODING_BIT_PACKED = 4,
	ENCODING_DELTA_BINARY_PACKED = 5,
	ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
	ENCODING_DELTA_BYTE_ARRAY = 7,
	ENCODING_RLE_DICTIONARY = 8,
	ENCODING_BYTE_STREAM_SPLIT = 9,
} Encoding;

typedef enum PageType
{
	PAGE_DATA,
	PAGE_INDEX,
	PAGE_DICTIONARY,
	PAGE_DATA_V2,
} PageType;

/* Of a chunk or a page, as stored.  An absent bound's data is NULL. */
typedef struct Statistics
{
	Bytes min;
	Bytes max;
	bool is_legacy;		/* the bounds came from the old fields, which compare as signed */
	int64_t null_count; /* negative if unknown */
} Statistics;

typedef struct ColumnChunk
{
	ByteRange range; /* of its pages; inside the file */
	int32_t codec;
	int64_t nvalues; /* NULLs and empty lists included */
	int64_t uncompressed_size;
	int64_t string_bytes; /* before any encoding; 0 if unknown */
	bool only_dictionary; /* every data page is known to use the dictionary */
	Statistics statistics;

	/* These are empty where absent.  A bloom filter may have an offset but no length. */
	ByteRange column_index;
	ByteRange offset_index;
	ByteRange bloom_filter;
} ColumnChunk;

typedef struct RowGroup
{
	int64_t first_row;
	int64_t nrows;
	uint32_t *chunk_offsets; /* for each column, into the footer */
} RowGroup;

typedef struct Footer
{
	InputFile *file;
	Bytes bytes;
	const SchemaNode *root;
	int ncolumns;
	RowGroup *groups;
	int ngroups;
	bool *has_known_order; /* for each column: its bounds follow its type's order */
	Bytes created_by;
} Footer;

/* Starts fetching the end of a file, or all of a small one. */
extern void footer_prefetch(InputFile *file);

extern const Footer *footer_load(InputFile *file);
extern ColumnChunk footer_chunk(const Footer *footer, const RowGroup *group, int column);

extern Statistics statistics_parse(Thrift *thrift);

static inline bool
encoding_uses_dictionary(int32_t encoding)
{
	return encoding == ENCODING_PLAIN_DICTIONARY || encoding == ENCODING_RLE_DICTIONARY;
}

/* Whether each request costs enough that reading more is better than reading twice. */
static inline bool
file_is_remote(const InputFile *file)
{
	return file->ops->prefetch != NULL;
}

#endif /* PAIMON_FOOTER_H */
