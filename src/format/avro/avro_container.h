/*
 * avro_container.h
 *	  The header and the blocks of an Avro file.
 */
#ifndef PAIMON_AVRO_CONTAINER_H
#define PAIMON_AVRO_CONTAINER_H

#include "format/avro/avro_schema.h"
#include "io/file_io.h"

typedef struct AvroContainer AvroContainer;

typedef struct AvroBlock
{
	int64_t nrows;
	Bytes data; /* decompressed; valid until the next block is read */
} AvroBlock;

/* Starts fetching the header and the first blocks. */
extern void avro_container_prefetch(InputFile *file);

extern AvroContainer *avro_container_open(InputFile *file);
extern const AvroType *avro_container_schema(const AvroContainer *container);

/* False at the end of the file. */
extern bool avro_container_next(AvroContainer *container, AvroBlock *block);

#endif /* PAIMON_AVRO_CONTAINER_H */
