/*
 * maintainer.h
 *	  The background workers of automatic maintenance.
 */
#ifndef PAIMON_MAINTAINER_H
#define PAIMON_MAINTAINER_H

/* Defines its settings, and has the coordinator run it. */
extern void maintenance_init(void);

/*
 * For a statement that writes to that foreign table.  If the library is not
 * preloaded, this is what starts its maintenance again after a restart.
 */
extern void maintenance_resume(Oid relid);

#endif /* PAIMON_MAINTAINER_H */
