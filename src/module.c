/*
 * module.c
 *	  What happens when the library is loaded.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "base/compat.h"
#include "bridge/pending_writes.h"
#include "bridge/settings.h"
#include "bridge/trust.h"
#include "fdw/hooks.h"
#include "io/cache/file_cache.h"
#include "io/http/http.h"
#include "jobs/maintain/maintainer.h"
#include "jobs/subscribe/runner.h"
#include "jobs/worker/coordinator.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
extern void _PG_init(void);
#endif

void
_PG_init(void)
{
	settings_define();
	hooks_install();
	http_define_settings();
	file_cache_define_settings();
	pending_define_settings();
	subscriptions_init();
	maintenance_init();
	MarkGUCPrefixReserved("paimon_fdw");
	trust_install_hooks();
	coordinator_preload();
}
