/*
 * partition_drop.c
 *	  TRUNCATE, and a DELETE of whole partitions.
 *
 * Conditions that use only partition columns are tested once for each partition,
 * by the server, so any operator and collation will do.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "bridge/partition_bounds.h"
#include "bridge/pending_writes.h"
#include "bridge/pin_scope.h"
#include "fdw/exec/batch_scan.h"
#include "fdw/modify/partition_drop.h"
#include "fdw/translate/conditions.h"
#include "spec/binary_row.h"
#include "table/read/prune.h"
#include "table/write/row_changes.h"

struct PartitionDrop
{
	const ModifyTableState *statement;
	ForeignScanState *scan;
	Binding *binding; /* of the columns in its conditions */
	const Failure *refusal;
	bool is_done;
};

/* One row for each bucket, with the values of its partition. */
typedef struct PartitionReader
{
	BatchReader reader;
	const DataType *partition_type;
	BucketList buckets;
	int current;
} PartitionReader;

typedef bool (*RowTest)(void *arg, TupleTableSlot *row);

static bool
advance_partition(BatchReader *reader)
{
	PartitionReader *self = (PartitionReader *) reader;

	reader->nrows = 1;
	return ++self->current < self->buckets.count;
}

static const Vector *
partition_column(BatchReader *reader, int column)
{
	const PartitionReader *self = (PartitionReader *) reader;
	const Field *field = &reader->row_type->fields[column];
	Vector *vector = vector_create(field->type, 1);

	vector_append(vector,
				  binary_row_get(self->buckets.items[self->current]->partition,
								 type_find_field_id(self->partition_type, field->id), field->type));
	return vector;
}

static BucketList
buckets_where(BucketList buckets, Binding *binding, TupleTableSlot *slot, RowTest test, void *arg)
{
	static const BatchReaderOps ops = {advance_partition, partition_column};
	PartitionReader *rows = mem_new(PartitionReader);
	BucketList chosen = {0};

	batch_reader_init(&rows->reader, &ops, binding->row_type);
	rows->partition_type = binding->source->version->schema->partition_type;
	rows->buckets = buckets;
	rows->current = -1;
	while (batch_next(&rows->reader))
	{
		binding_convert(binding, &rows->reader);
		ExecStoreAllNullTuple(slot);
		binding_get_row(binding, 0, slot->tts_values, slot->tts_isnull);
		if (test(arg, slot))
			*array_push(chosen.items, chosen.count) = buckets.items[rows->current];
	}
	ExecClearTuple(slot);
	return chosen;
}

static bool
has_only_partition_columns(const Binding *binding)
{
	const DataType *partition_type = binding->source->version->schema->partition_type;

	for (int i = 0; i < binding->ncolumns; i++)
	{
		if (type_find_field_id(partition_type, binding->row_type->fields[i].id) < 0)
			return false;
	}
	return true;
}

/* Manifests tell, except where the records of a key must be merged. */
static int64_t
count_rows(const TableVersion *version, BucketList buckets)
{
	TableScan *scan = table_scan_create(&(ScanRequest){
		.version = version, .row_type = type_row(NULL, 0), .counters = mem_new(ScanCounters)});
	const IndexManifest *index = version_index_manifest(version);
	SplitList splits = {0};
	SplitList uncounted = {0};
	uint64_t total = 0;

	for (int i = 0; i < buckets.count; i++)
		table_scan_plan_bucket(scan, buckets.items[i], index, &splits);
	for (int i = 0; i < splits.count; i++)
	{
		int64_t count = split_exact_count(&scan->branches[0], &splits.items[i]);

		if (count == UNKNOWN_COUNT)
			*array_push(uncounted.items, uncounted.count) = splits.items[i];
		else
			total += count;
	}
	for (BatchReader *rows = table_scan_open(scan, split_list_next, &uncounted); batch_next(rows);)
		total += rows->selection.count;
	return (int64_t) total;
}

static bool
passes_conditions(void *arg, TupleTableSlot *row)
{
	const ForeignScanState *scan = arg;
	ExprContext *econtext = scan->ss.ps.ps_ExprContext;

	econtext->ecxt_scantuple = row;
	return ExecQual(scan->fdw_recheck_quals, econtext) && ExecQual(scan->ss.ps.qual, econtext);
}

/* Streaming readers pass over a dropped partition, but would see its rows retracted. */
static bool
is_streamed(const TableVersion *version)
{
	return schema_has_primary_key(version->schema) &&
		   (write_layout_of(version)->changelog_producer != PRODUCER_NONE ||
			table_dir_list(&version->table->dir, "consumer").count > 0);
}

static bool
drop_partitions(PartitionDrop *drop)
{
	const BatchScan *scan = drop->scan->fdw_state;
	const Source *source = drop->binding->source;
	ConditionContext context = {scan->node.binding, 0, drop->scan->ss.ps.ps_ExprContext};
	CommandId command = GetActiveSnapshot()->curcid;
	bool has_readers = is_streamed(source->version);
	List *residual;

	if (has_readers && !drop->refusal && !delete_removes_records(record_rules_of(source->version)))
		return false;
	pending_statements(source, scan->userid, RelationGetRelid(scan->relation));

	BucketList candidates =
		version_live_files(source->version, scan->node.binding->row_type,
						   conditions_translate(&context, scan->clauses, &residual));
	BucketList buckets = buckets_where(candidates, drop->binding, drop->scan->ss.ss_ScanTupleSlot,
									   passes_conditions, drop->scan);

	/* This comes last, since the conditions may have run a subquery that writes. */
	if (!pending_is_undisturbed(source, command))
		return false;
	if (drop->statement->canSetTag)
		drop->statement->ps.state->es_processed += count_rows(source->version, buckets);
	pending_drop_partitions(source, buckets, command);
	if (has_readers && buckets.count > 0)
		notice_with(NULL,
					"streaming readers will not see this DELETE, because the rows of Paimon table "
					"\"%s\" cannot be retracted",
					source_label(&source->name));
	return true;
}

static bool
take_scan(void *arg)
{
	PartitionDrop *drop = arg;
	Arena *caller = arena_switch(drop->statement->ps.state->es_query_cxt);

	arena_switch(arena_create("paimon partition drop"));
	drop->is_done = drop->is_done || drop_partitions(drop);
	arena_delete(arena_switch(caller));
	if (!drop->is_done && drop->refusal)
		failure_raise(drop->refusal);
	return drop->is_done;
}

/* Paimon's own DELETE retracts rows only under this option. */
static bool
must_retract_rows(const TableSchema *schema)
{
	return schema_has_primary_key(schema) &&
		   properties_get_boolean(&schema->options, "delete.force-produce-changelog", false);
}

PartitionDrop *
partition_drop_offer(const ModifyTableState *node, const DeleteScan *scan)
{
	const TableVersion *version = scan->binding->source->version;

	if (contain_volatile_functions(scan->conditions) || contain_subplans(scan->conditions) ||
		!has_only_partition_columns(scan->binding) || version->other_branch ||
		must_retract_rows(version->schema))
		return NULL;

	PartitionDrop *drop = mem_new(PartitionDrop);

	*drop = (PartitionDrop){.statement = node, .scan = scan->state, .binding = scan->binding};
	((BatchScan *) scan->state->fdw_state)->bypass = (ScanBypass){take_scan, drop};
	return drop;
}

void
partition_drop_insist(PartitionDrop *drop, const Failure *failure)
{
	if (failure->kind != FAIL_UNSUPPORTED)
		failure_raise(failure);
	drop->refusal = mem_copy(failure, sizeof(Failure));
}

static bool
is_within_bounds(void *bounds, TupleTableSlot *row)
{
	return partition_bounds_hold(bounds, row);
}

/* A partition of a local table may stand for only some of the Paimon table's rows. */
static BucketList
buckets_of_relation(const Source *source, Relation relation)
{
	PartitionBounds *bounds = partition_bounds_of(relation);
	Binding *binding = bounds ? binding_create(source, relation, bounds->attnums) : NULL;

	if (bounds && !has_only_partition_columns(binding))
		fail_with(FAIL_UNSUPPORTED,
				  "Its partition bounds use columns by which the Paimon table is not partitioned.",
				  "Use DELETE.", "cannot truncate foreign table \"%s\"", relation_label(relation));

	BucketList all = version_live_files(source->version, NULL, NULL);

	return bounds ? buckets_where(all, binding, bounds->slot, is_within_bounds, bounds) : all;
}

void
truncate_table(Relation relation)
{
	Oid relid = RelationGetRelid(relation);
	Arena *caller = arena_switch(arena_create("paimon truncation"));

	/* It removes what its BEFORE triggers have written too. */
	CommandCounterIncrement();
	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();

	CommandId command = GetCurrentCommandId(true);
	const Source *source =
		source_open_named(source_name_of(relid), GetUserId(), statement_pins(NULL, false));

	if (source->version->other_branch)
		fail(FAIL_UNSUPPORTED, "cannot truncate Paimon table \"%s\", which has option \"%s\"",
			 source_label(&source->name),
			 source->version->other_branch_first ? "scan.primary-branch" : "scan.fallback-branch");
	pending_statements(source, GetUserId(), relid);
	if (!pending_is_undisturbed(source, command))
		fail(FAIL_WRONG_STATE,
			 "cannot truncate Paimon table \"%s\" while a statement in this session is changing it",
			 source_label(&source->name));
	pending_add_visible_files(source);
	pending_drop_partitions(source, buckets_of_relation(source, relation), command);
	PopActiveSnapshot();
	arena_delete(arena_switch(caller));
}
