/*
 * settings.c
 *	  The paimon_fdw.* settings.
 *
 * A setting can be made before the library is loaded.  If its check then failed,
 * the server would only warn and fall back to the default, and queries would
 * return other rows than were asked for.  So the two settings that affect rows
 * accept anything at that point, and are checked again at each use.
 */
#include "postgres.h"

#include <limits.h>

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"

#include "base/cpu.h"
#include "base/error.h"
#include "base/pg_encoding.h"
#include "base/text.h"
#include "bridge/convert/temporal.h"
#include "bridge/settings.h"
#include "table/metadata_cache.h"

bool enable_filter_pushdown = true;
bool enable_aggregate_pushdown = true;
bool enable_metadata_aggregates = true;
bool enable_parameterized_scans = true;
bool enable_statistics = true;
bool enable_batch_expressions = true;
bool enable_join_pushdown = true;
bool enable_top_n_pushdown = true;
bool enable_rescan_cache = true;
bool require_pushdown = false;

static char *as_of;
static char *writer_timezone;
static bool defined;

static bool
check_as_of(char **value, void **extra, GucSource source)
{
	/* Raising is safe, and gives the best message, only when a user is setting it. */
	if (defined && source == PGC_S_SESSION && string_trim(*value)[0] != '\0')
		(void) millis_from_text(*value);
	return true;
}

static bool
check_writer_timezone(char **value, void **extra, GucSource source)
{
	TimeZone zone;

	return !defined || source != PGC_S_SESSION || timezone_find(*value, &zone);
}

static void
define_switch(const char *name, const char *description, bool *variable)
{
	DefineCustomBoolVariable(name, description, NULL, variable, true, PGC_USERSET, GUC_EXPLAIN,
							 NULL, NULL, NULL);
}

void
settings_define(void)
{
	DefineCustomStringVariable("paimon_fdw.as_of",
							   "Reads every unpinned Paimon table as of this time.", NULL, &as_of,
							   "", PGC_USERSET, GUC_EXPLAIN, check_as_of, NULL, NULL);
	DefineCustomStringVariable(
		"paimon_fdw.writer_timezone",
		"Stands for the time zone of the Java programs that wrote the tables.", NULL,
		&writer_timezone, "UTC", PGC_USERSET, 0, check_writer_timezone, NULL, NULL);
	DefineCustomIntVariable("paimon_fdw.metadata_cache_size",
							"Sets the memory in which each connection keeps decoded manifests.",
							NULL, &metadata_cache_kilobytes, metadata_cache_kilobytes, 0,
							MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
	define_switch("paimon_fdw.enable_filter_pushdown",
				  "Enables skipping files and filtering column batches by a query's conditions.",
				  &enable_filter_pushdown);
	define_switch("paimon_fdw.enable_aggregate_pushdown", "Enables aggregation on column batches.",
				  &enable_aggregate_pushdown);
	define_switch("paimon_fdw.enable_metadata_aggregates",
				  "Enables answering count, min and max from manifests.",
				  &enable_metadata_aggregates);
	define_switch("paimon_fdw.enable_parameterized_scans",
				  "Enables looking up join keys from a nested loop.", &enable_parameterized_scans);
	define_switch("paimon_fdw.enable_statistics",
				  "Enables planning with statistics from the lake, for tables without ANALYZE.",
				  &enable_statistics);
	define_switch("paimon_fdw.enable_batch_expressions",
				  "Enables computing expressions on column batches without the server.",
				  &enable_batch_expressions);
	define_switch("paimon_fdw.enable_join_pushdown", "Enables hash joins on column batches.",
				  &enable_join_pushdown);
	define_switch("paimon_fdw.enable_top_n_pushdown",
				  "Enables ORDER BY with LIMIT on column batches.", &enable_top_n_pushdown);
	define_switch("paimon_fdw.enable_rescan_cache",
				  "Enables serving a scan that is repeated from one pass over the table.",
				  &enable_rescan_cache);
	define_switch("paimon_fdw.enable_simd", "Enables the processor's vector instructions.",
				  &cpu_simd_enabled);
	DefineCustomBoolVariable(
		"paimon_fdw.require_pushdown",
		"Makes it an error for the server to filter, join or group the rows of a Paimon table.",
		NULL, &require_pushdown, false, PGC_USERSET, GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);
	defined = true;
}

bool
setting_as_of(int64_t *millis)
{
	ErrorScope scope;

	if (string_trim(as_of)[0] == '\0')
		return false;
	error_scope_enter(&scope, "setting", "paimon_fdw.as_of");
	*millis = millis_from_text(as_of);
	error_scope_leave(&scope);
	return true;
}

static const struct config_generic *
find_setting(const char *name)
{
#if PG_VERSION_NUM >= 160000
	return find_option(name, false, false, ERROR);
#else
	struct config_generic **setting = get_guc_variables();

	while (!string_equal((*setting)->name, name))
		setting++;
	return *setting;
#endif
}

Oid
setting_as_of_author(void)
{
	const struct config_generic *setting = find_setting("paimon_fdw.as_of");

	/* The server credits a superuser with a role's default, which that role may have chosen. */
	return setting->source == PGC_S_SESSION ? setting->srole : GetOuterUserId();
}

TimeZone
setting_writer_zone(void)
{
	TimeZone zone;

	if (!timezone_find(writer_timezone, &zone))
		fail(FAIL_BAD_ARGUMENT, "invalid value for parameter \"%s\": \"%s\"",
			 "paimon_fdw.writer_timezone", string_from_server(writer_timezone));
	return zone;
}
