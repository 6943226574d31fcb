/*
 * random.h
 *	  Random numbers and names.
 */
#ifndef PAIMON_RANDOM_H
#define PAIMON_RANDOM_H

#include "base/base.h"

extern uint64_t random_bits(void);
extern char *random_uuid(void); /* version 4, in lower case with hyphens */

#endif /* PAIMON_RANDOM_H */
