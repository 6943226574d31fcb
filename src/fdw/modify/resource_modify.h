/*
 * resource_modify.h
 *	  INSERT, UPDATE and DELETE on sys.resources.
 */
#ifndef PAIMON_RESOURCE_MODIFY_H
#define PAIMON_RESOURCE_MODIFY_H

#include "fdw/modify/modify_methods.h"

extern const ModifyMethods resource_modify_methods;

#endif /* PAIMON_RESOURCE_MODIFY_H */
