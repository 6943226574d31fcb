/*
 * branches.h
 *	  Creating and dropping branches, and setting a branch's history back or forward.
 *
 * Each takes effect at once.  One that is interrupted can be run again.
 */
#ifndef PAIMON_BRANCHES_H
#define PAIMON_BRANCHES_H

#include "catalog/catalog.h"

/* From a tag of the table's own branch; or without one, with no rows. */
extern void catalog_create_branch(const CatalogTable *table, const char *branch, const char *tag);

/* With if_exists, false if there is none. */
extern bool catalog_drop_branch(const CatalogTable *table, const char *branch, bool if_exists);

/* Raises unless that can be the name of a branch other than main. */
extern void catalog_check_branch_name(const char *branch);

/*
 * How to make a snapshot the latest.  A REST catalog is told only the goal, and
 * works out the rest by itself.
 */
typedef struct Rewind
{
	const TableSnapshot *base;
	const char *base_tag; /* where the base comes from, if its snapshot has expired */
	bool has_base;		  /* it is among the table's snapshots already */
	int64_t latest_id;	  /* as of planning */

	/* What is discarded. */
	IdList earlier;
	IdList later; /* with the base's own id, if that is another commit's */
	StringList tags;
	IdList schemas; /* only by a fast-forward */
} Rewind;

extern void catalog_roll_back(const CatalogTable *table, const Rewind *rewind);

/* Then adds what the branch has beyond the base.  False if a commit took one of those ids. */
extern bool catalog_fast_forward(const CatalogTable *table, const Rewind *rewind,
								 const char *branch);

#endif /* PAIMON_BRANCHES_H */
