/*
 * settings.h
 *	  The paimon_fdw.* settings.
 */
#ifndef PAIMON_SETTINGS_H
#define PAIMON_SETTINGS_H

#include "base/calendar.h"

extern bool enable_filter_pushdown;
extern bool enable_aggregate_pushdown;
extern bool enable_metadata_aggregates;
extern bool enable_parameterized_scans;
extern bool enable_statistics;
extern bool enable_batch_expressions;
extern bool enable_join_pushdown;
extern bool enable_top_n_pushdown;
extern bool enable_rescan_cache;
extern bool require_pushdown;

extern void settings_define(void);

/* False if paimon_fdw.as_of is not set. */
extern bool setting_as_of(int64_t *millis);

/* The role that set it. */
extern Oid setting_as_of_author(void);

extern TimeZone setting_writer_zone(void);

#endif /* PAIMON_SETTINGS_H */
