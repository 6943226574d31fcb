/*
 * avro_decoder.h
 *	  Decoding Avro values into vectors.
 */
#ifndef PAIMON_AVRO_DECODER_H
#define PAIMON_AVRO_DECODER_H

#include "base/cursor.h"
#include "format/avro/avro_schema.h"
#include "vector/vector.h"

typedef struct AvroDecoder AvroDecoder;

/* Plans how values of the stored type are appended to the target, from vector_create(). */
extern const AvroDecoder *avro_decoder_create(const AvroType *stored, Vector *target);

/* Appends that many values, whose strings point into the input. */
extern void avro_decode(const AvroDecoder *decoder, ByteCursor *input, int count);

#endif /* PAIMON_AVRO_DECODER_H */
