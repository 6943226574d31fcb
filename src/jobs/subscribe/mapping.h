/*
 * mapping.h
 *	  Which columns of a subscription's source go where in its target.
 */
#ifndef PAIMON_MAPPING_H
#define PAIMON_MAPPING_H

#include "bridge/partition_bounds.h"
#include "jobs/subscribe/subscription.h"

/* Names are in the database's encoding. */
typedef struct MappedColumn
{
	const char *source_name;
	const char *target_name;
	SqlType source_type;
	SqlType target_type;
	bool is_key;
	bool is_partition;
	bool compares_loosely; /* the target's "=" holds for some strings that differ in Paimon */
} MappedColumn;

typedef struct Mapping
{
	Binding *binding;
	const PartitionBounds *bounds; /* NULL unless the source is a partition */
	MappedColumn *columns;		   /* one for each of the binding's */
	int ncolumns;
	bool is_keyed;
	bool knows_partitions; /* see CatchUpRequest */

	/* The source's owner chooses its types, so their code runs with no more than its rights. */
	Oid converting_role;

	Oid target;
	Oid target_owner;
	const char *target_name; /* qualified and quoted */
	bool target_is_partitioned;
	bool keys_may_collide; /* a unique index takes some of the source's keys for equal */
	bool refers_to_itself; /* by a foreign key whose values come from the source */
} Mapping;

#endif /* PAIMON_MAPPING_H */
