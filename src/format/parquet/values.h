/*
 * values.h
 *	  Decoding the values of one page, in any encoding.
 *
 * Values come out in their physical form: a BOOLEAN as a byte, a BYTE_ARRAY as
 * Bytes, and the others as PLAIN stores them, perhaps not aligned.  Dictionary
 * codes are read from the member runs instead.
 */
#ifndef PAIMON_VALUES_H
#define PAIMON_VALUES_H

#include "base/buffer.h"
#include "format/parquet/delta.h"
#include "format/parquet/footer.h"
#include "format/parquet/rle.h"
#include "vector/vector.h"

typedef struct ValueDecoder
{
	PhysicalType physical;
	size_t width; /* of one value in physical form */
	Encoding encoding;
	ByteCursor input;

	RleDecoder runs;	   /* booleans, or dictionary codes */
	DeltaDecoder deltas;   /* integers, or the lengths of strings or of their suffixes */
	DeltaDecoder prefixes; /* lengths of what strings share with the one before */
	ByteBuffer previous;   /* that one */
	size_t stream_length;  /* of BYTE_STREAM_SPLIT */
	ByteBuffer room;
} ValueDecoder;

extern size_t physical_width(const SchemaNode *node);

/* The most values that a PLAIN page of that size can hold. */
extern size_t plain_capacity(const SchemaNode *node, size_t size);

extern ValueDecoder value_decoder_create(const SchemaNode *node);

/* The input must be followed by BUFFER_PADDING readable bytes. */
extern void value_decoder_start(ValueDecoder *decoder, int32_t encoding, Bytes input);

/*
 * Returns where the values are: in the input if they are stored there in this
 * form, or else in the room given, or if that is NULL in the decoder's own.
 * The bytes of strings are in the input or the current arena.  Only PLAIN may
 * be asked for more than BATCH_ROWS at once.
 */
extern const void *value_decoder_read(ValueDecoder *decoder, int count, void *room);

/* Passes over at most BATCH_ROWS values or codes. */
extern void value_decoder_skip(ValueDecoder *decoder, int count);

#endif /* PAIMON_VALUES_H */
