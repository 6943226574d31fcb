/*
 * leftovers.h
 *	  Files that nothing refers to until a snapshot is published.
 */
#ifndef PAIMON_LEFTOVERS_H
#define PAIMON_LEFTOVERS_H

#include "base/memory.h"
#include "io/file_io.h"

typedef struct Leftovers
{
	Arena *arena;
	StringList uris;
} Leftovers;

/* To be called before the file is created. */
extern void leftovers_add(Leftovers *leftovers, const char *uri);

/* Adds their URIs to a list. */
extern void leftovers_collect(const Leftovers *leftovers, StringList *uris);

/* Removes files that no snapshot refers to.  A failure is only a warning. */
extern void remove_unused_files(FileIO *io, StringList uris);

#endif /* PAIMON_LEFTOVERS_H */
