/*
 * roots.h
 *	  The files from which all others are reached: snapshots, long-lived changelogs and tags.
 */
#ifndef PAIMON_ROOTS_H
#define PAIMON_ROOTS_H

#include "spec/table_dir.h"

/* Roots that are fetched together. */
#define ROOT_WINDOW 32

/* A snapshot may become a changelog or be tagged, so a look at all of them goes in this order. */
typedef enum RootKind
{
	ROOT_SNAPSHOT,
	ROOT_CHANGELOG,
	ROOT_TAG,
	ROOT_KINDS,
} RootKind;

typedef struct Root
{
	RootKind kind;
	const TableDir *dir;
	FileStatus file; /* named without the prefix of its kind */
	int64_t id;		 /* 0 for a tag */
} Root;

typedef struct RootList
{
	Root *items; /* by id, or tags by name */
	int count;
} RootList;

/* As table_dir.h has it. */
extern const char *root_kind_name(RootKind kind);

/* The directory must outlive the list. */
extern RootList roots_list(const TableDir *dir, RootKind kind);

/* NULL if it has gone. */
extern const TableSnapshot *root_read(const Root *root);

/* The same for up to ROOT_WINDOW of them, side by side. */
extern void roots_read(const Root *roots, int count, const TableSnapshot **snapshots);

/* Whether fetching ahead saves time. */
extern bool table_dir_is_remote(const TableDir *dir);

#endif /* PAIMON_ROOTS_H */
