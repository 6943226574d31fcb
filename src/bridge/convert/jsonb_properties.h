/*
 * jsonb_properties.h
 *	  A jsonb object as Paimon's map from strings to strings.
 */
#ifndef PAIMON_JSONB_PROPERTIES_H
#define PAIMON_JSONB_PROPERTIES_H

#include "base/properties.h"
#include "base/text.h"

/* Numbers and booleans are taken as text.  "what" names the value in errors. */
extern Properties properties_from_jsonb(Datum jsonb, const char *what);

/* The same, but the names of null members are added to the list, if there is one. */
extern Properties properties_from_jsonb_with_nulls(Datum jsonb, const char *what,
												   StringList *nulls);

#endif /* PAIMON_JSONB_PROPERTIES_H */
