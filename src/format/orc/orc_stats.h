/*
 * orc_stats.h
 *	  What can be believed of the statistics in an ORC file.
 */
#ifndef PAIMON_ORC_STATS_H
#define PAIMON_ORC_STATS_H

#include "format/orc/orc_column.h"

/* These are false only if no row can match the request's predicate.  The root is from its plan. */
extern bool orc_stripe_may_match(const OrcFile *file, const OrcColumn *root,
								 const ReadRequest *request, Bytes stripe_stats, int64_t nrows);
extern bool orc_group_may_match(OrcStripe *stripe, const OrcColumn *root,
								const ReadRequest *request, int64_t group);

/* Roughly the memory that a column takes, with those under it; 0 without statistics. */
extern double orc_estimate_file_bytes(const OrcFile *file, const OrcColumn *column);
extern double orc_estimate_group_bytes(OrcStripe *stripe, const OrcColumn *column, int64_t group);

#endif /* PAIMON_ORC_STATS_H */
