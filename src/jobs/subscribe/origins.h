/*
 * origins.h
 *	  A record of the Paimon field that each column of a target was filled from.
 *
 * It is stored with the subscription, as a JSON object in the database's
 * encoding.  A field keeps its id when it is renamed, so the record tells a
 * renamed column from one that was dropped or replaced.
 */
#ifndef PAIMON_ORIGINS_H
#define PAIMON_ORIGINS_H

#include "jobs/subscribe/mapping.h"

typedef struct Origin
{
	const char *target_name; /* in the database's encoding */
	int field_id;
	const char *description; /* differs whenever the values could */
} Origin;

typedef struct OriginList
{
	Origin *items;
	int count;
} OriginList;

extern const char *origins_format(const Mapping *mapping);
extern OriginList origins_parse(const char *stored); /* none for NULL */

/*
 * Whether rows that were applied under the stored origins are the same under this
 * mapping.  Raises if a column would silently stop following its field.
 */
extern bool origins_are_unchanged(const Mapping *mapping, const char *stored);

/* Raises if a column's field was renamed, and another field feeds it under the old name. */
extern void origins_refuse_reused_names(const Mapping *mapping, const char *stored);

/*
 * Whether an earlier schema of the table called the field by that name, or for
 * NULL by any other.
 */
extern bool field_was_renamed(const TableVersion *version, const Field *field, const char *from);

#endif /* PAIMON_ORIGINS_H */
