/*
 * modify.h
 *	  INSERT, UPDATE, DELETE, TRUNCATE and COPY: from the server's callbacks to the
 *	  kind of foreign table that is being changed.
 */
#ifndef PAIMON_MODIFY_H
#define PAIMON_MODIFY_H

#include "foreign/fdwapi.h"

/* Fills in the routine's callbacks for changing rows. */
extern void modify_install(FdwRoutine *routine);

#endif /* PAIMON_MODIFY_H */
