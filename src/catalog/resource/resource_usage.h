/*
 * resource_usage.h
 *	  Which functions use a resource.
 */
#ifndef PAIMON_RESOURCE_USAGE_H
#define PAIMON_RESOURCE_USAGE_H

#include "catalog/definitions.h"
#include "catalog/resource/resource_history.h"

/* Of those files, one for each function that names the file of any version in the history. */
extern FunctionFiles resource_users(FunctionFiles files, const ResourceHistory *history);

#endif /* PAIMON_RESOURCE_USAGE_H */
