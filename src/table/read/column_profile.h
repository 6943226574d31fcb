/*
 * column_profile.h
 *	  Estimates of how a column's values are distributed, for planning.
 */
#ifndef PAIMON_COLUMN_PROFILE_H
#define PAIMON_COLUMN_PROFILE_H

#include "table/read/scan.h"

/* Shares are of all the table's rows. */
typedef struct ColumnProfile
{
	double rows;
	double null_share;
	double distinct;
	double width; /* the mean length of strings */

	Value *common; /* the most common values, in that order */
	double *common_shares;
	int ncommon;

	Value *bounds; /* which divide the other values into equal parts, in their stored order */
	int nbounds;

	double searched_share; /* that a search for one value must decode */
} ColumnProfile;

/*
 * For a request with one column, and no predicate. NULL if the table is empty or the
 * column is not one to sample. The result lasts as long as the current arena.
 */
extern const ColumnProfile *column_profile_get(const ScanRequest *request);

#endif /* PAIMON_COLUMN_PROFILE_H */
