/*
 * handler.h
 *	  The wrapper's table of callbacks.
 */
#ifndef PAIMON_HANDLER_H
#define PAIMON_HANDLER_H

#include "foreign/fdwapi.h"

extern bool handler_owns(const FdwRoutine *routine);

#endif /* PAIMON_HANDLER_H */
