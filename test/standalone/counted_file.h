/*
 * counted_file.h
 *	  A local file that counts what reading it from an object store would cost.
 */
#ifndef PAIMON_COUNTED_FILE_H
#define PAIMON_COUNTED_FILE_H

#include "io/file_io.h"

/*
 * In io_counters, ranges that are prefetched together are one request, and so is
 * a read, unless what was prefetched and not yet discarded covers it.
 */
extern InputFile *counted_file_open(const char *path);

/* The most bytes that were prefetched and not yet discarded. */
extern int64_t counted_file_peak_bytes(const InputFile *file);

#endif /* PAIMON_COUNTED_FILE_H */
