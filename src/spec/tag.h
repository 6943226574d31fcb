/*
 * tag.h
 *	  What a tag has beside its snapshot's members.
 */
#ifndef PAIMON_TAG_H
#define PAIMON_TAG_H

#include "spec/snapshot.h"

/* The wall clock of the JVM that made it, in milliseconds; or NOT_RECORDED. */
extern int64_t tag_creation_millis(const TableSnapshot *tag);

/* For how long it is to be kept; NOT_RECORDED if that is not given as a number. */
extern int64_t tag_retention_millis(const TableSnapshot *tag);

#endif /* PAIMON_TAG_H */
