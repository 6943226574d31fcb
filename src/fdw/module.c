/*
 * module.c
 *	  What happens when the library is loaded.
 */
#include "postgres.h"

#include "fmgr.h"

#include "base/compat.h"
#include "fdw/settings.h"
#include "sync/coordinator.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
extern void _PG_init(void);
#endif

void
_PG_init(void)
{
	settings_define();
	coordinator_preload();
}
