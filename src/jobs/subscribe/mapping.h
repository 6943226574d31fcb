/*
 * mapping.h
 *	  Which columns of a subscription's source go where, and whether they may.
 */
#ifndef PAIMON_MAPPING_H
#define PAIMON_MAPPING_H

#include "bridge/binding.h"
#include "jobs/subscribe/subscription.h"

typedef struct MappedColumn
{
	const char *source_name;
	const char *target_name;
	SqlType source_type;
	SqlType target_type;
	bool is_key;
	bool is_partition;
} MappedColumn;

typedef struct Mapping
{
	Binding *binding;
	MappedColumn *columns; /* one for each of the binding's */
	int ncolumns;
	bool is_keyed;
	bool knows_partitions; /* see CatchUpRequest */

	/* The source's owner chooses its types, so their code runs with no more than its rights. */
	Oid converting_role;

	Oid target;
	Oid target_owner;
	const char *target_name; /* qualified and quoted */
	bool target_is_partitioned;
} Mapping;

/* Locks both tables, and raises unless the owner may still read the one and write the other. */
extern void subscription_check_tables(const Subscription *subscription);

/* The target, which the caller has locked, and its partitions, which this locks. */
extern List *target_tables(Oid target);

/* Changes whenever a Mapping must be made again. */
extern const char *subscription_layout(const Subscription *subscription);

/* Opens the source at its latest snapshot.  Raises, saying why, if the mapping cannot work. */
extern Mapping *mapping_create(const Subscription *subscription);

/* A JSON object that says, for each target column, where its values come from. */
extern const char *mapping_describe(const Mapping *mapping);

/*
 * Whether rows that were applied under that description are the same under this
 * mapping.  Raises if a column that was kept current then would no longer be.
 */
extern bool mapping_continues(const Mapping *mapping, const char *description);

#endif /* PAIMON_MAPPING_H */
