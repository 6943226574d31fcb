/*
 * time_calls.h
 *	  What the kernels for dates and times need to know of a call.
 */
#ifndef PAIMON_TIME_CALLS_H
#define PAIMON_TIME_CALLS_H

#include "compute/kernels/kernels.h"
#include "fdw/translate/call_site.h"

/* Each completes the call for its kernels, or returns false if they do not apply. */
extern bool prepare_time(Expression *call, const CallSite *site);
extern bool prepare_extract(Expression *call, const CallSite *site);
extern bool prepare_truncation(Expression *call, const CallSite *site);
extern bool prepare_shift(Expression *call, const CallSite *site);
extern bool prepare_zone_change(Expression *call, const CallSite *site);
extern bool prepare_interval_seconds(Expression *call, const CallSite *site);

/* The field that the first argument of extract() or date_trunc() names; false if we have none. */
extern bool time_field_of(const Node *arg, TimeField *field);

#endif /* PAIMON_TIME_CALLS_H */
