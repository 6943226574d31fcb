/*
 * orc_file.h
 *	  The metadata of an ORC file and of its stripes.
 */
#ifndef PAIMON_ORC_FILE_H
#define PAIMON_ORC_FILE_H

#include "base/memory.h"
#include "format/orc/orc_stream.h"
#include "format/orc/protobuf.h"
#include "vector/type.h"

/* The enumerations here have the numbers that files use. */
typedef enum OrcKind
{
	ORC_BOOLEAN,
	ORC_BYTE,
	ORC_SHORT,
	ORC_INT,
	ORC_LONG,
	ORC_FLOAT,
	ORC_DOUBLE,
	ORC_STRING,
	ORC_BINARY,
	ORC_TIMESTAMP,
	ORC_LIST,
	ORC_MAP,
	ORC_STRUCT,
	ORC_UNION,
	ORC_DECIMAL,
	ORC_DATE,
	ORC_VARCHAR,
	ORC_CHAR,
	ORC_INSTANT,
	ORC_KIND_COUNT
} OrcKind;

typedef enum OrcStreamKind
{
	STREAM_PRESENT,
	STREAM_DATA,
	STREAM_LENGTH,
	STREAM_DICTIONARY_DATA,
	STREAM_DICTIONARY_COUNT,
	STREAM_SECONDARY,
	STREAM_ROW_INDEX,
	STREAM_KIND_COUNT /* we use none of the later kinds */
} OrcStreamKind;

typedef enum OrcWriter
{
	WRITER_JAVA,
	WRITER_CPP,
} OrcWriter;

/* Every node of the type tree is a column, and they are numbered in preorder. */
typedef struct OrcType
{
	int column;
	OrcKind kind;
	const char *name; /* if it is a field */
	int32_t field_id; /* Iceberg's, or NO_FIELD_ID */
	int64_t precision;
	int64_t scale;
	struct OrcType *children;
	int nchildren;
} OrcType;

typedef struct OrcStripeInfo
{
	int64_t offset;
	ByteRange footer; /* follows the streams */
	int64_t first_row;
	int64_t nrows;
} OrcStripeInfo;

typedef struct OrcFile
{
	OrcSource source;
	OrcType root;
	int ncolumns;
	OrcStripeInfo *stripes; /* in the order of their offsets */
	int nstripes;
	int64_t nrows;
	int64_t group_rows; /* between entries of a row index; 0 if there are none */
	uint64_t writer;	/* perhaps an OrcWriter */
	uint64_t writer_version;
	ProtoList column_stats;
	ByteRange stripe_stats;
} OrcFile;

/* One column in one stripe. */
typedef struct OrcLayout
{
	ByteRange streams[STREAM_KIND_COUNT]; /* empty if absent */
	bool has_dictionary;
	bool uses_version_2; /* of the run-length encoding */
	uint64_t dictionary_size;
	bool index_is_read;
	ProtoList index;
} OrcLayout;

typedef struct OrcStripe
{
	Arena *arena; /* holds this, and all else that ends with the stripe */
	OrcFile *file;
	const OrcStripeInfo *info;
	OrcLayout *columns;
	const char *zone_name; /* "" if the writer gave none */
} OrcStripe;

/* Starts fetching the end of the file, or all of a small one. */
extern void orc_file_prefetch(InputFile *input);

extern OrcFile *orc_file_open(InputFile *input);

/* For each stripe a message with its columns' statistics; or nothing. */
extern ProtoList orc_file_read_stripe_stats(OrcFile *file);

extern const char *orc_kind_name(OrcKind kind);
extern const DataType *orc_type_describe(const OrcType *type);

/* Reads a stripe's footer into a new child of the current arena. */
extern OrcStripe *orc_stripe_open(OrcFile *file, int number);

/* The entry of a column's row index for a group; empty if the index is absent or incomplete. */
extern Bytes orc_stripe_index_entry(OrcStripe *stripe, int column, int64_t group);

#endif /* PAIMON_ORC_FILE_H */
