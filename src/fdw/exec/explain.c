/*
 * explain.c
 *	  What EXPLAIN shows of a scan.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "base/compat_explain.h"
#include "base/pg_encoding.h"
#include "fdw/exec/batch_scan.h"
#include "fdw/exec/executor.h"
#include "table/read/table_format.h"

/* Rewrites an expression so that it can be printed with only the table as its context. */
static Node *
detach_from_plan(Node *node, void *context)
{
	if (node && IsA(node, Var))
	{
		const Var *var = (Var *) node;

		return (Node *) makeVar(1, var->varattno, var->vartype, var->vartypmod, var->varcollid, 0);
	}
	if (node && IsA(node, Param))
	{
		Param *param = copyObject((Param *) node);

		param->paramkind = PARAM_EXTERN;
		return (Node *) param;
	}
	return expression_tree_mutator(node, detach_from_plan, context);
}

static void
explain_clauses(const BatchScan *scan, ExplainState *explain)
{
	List *context = deparse_context_for(RelationGetRelationName(scan->relation),
										RelationGetRelid(scan->relation));
	Node *condition = detach_from_plan((Node *) make_ands_explicit(scan->clauses), NULL);

	ExplainPropertyText("Paimon Filter", deparse_expression(condition, context, false, false),
						explain);
}

static void
explain_statistics(const ScanStatistics *statistics, bool has_files, ExplainState *explain)
{
	const ScanCounters *files = &statistics->files;

	if (has_files)
	{
		ExplainPropertyInteger("Files Read", NULL, files->files_read, explain);
		ExplainPropertyInteger("Files Skipped", NULL, files->files_skipped, explain);
		if (files->files_summarized > 0)
			ExplainPropertyInteger("Files Answered from Manifests", NULL, files->files_summarized,
								   explain);
		ExplainPropertyInteger("Row Groups Read", NULL, files->row_groups.read, explain);
		ExplainPropertyInteger("Row Groups Skipped", NULL, files->row_groups.skipped, explain);
	}
	ExplainPropertyInteger("Bytes Read", NULL, statistics->io.bytes_read, explain);
	ExplainPropertyInteger("Requests", NULL, statistics->io.requests, explain);
	if (statistics->io.cache_hits + statistics->io.cache_misses > 0)
	{
		ExplainPropertyInteger("File Cache Hits", NULL, statistics->io.cache_hits, explain);
		ExplainPropertyInteger("File Cache Misses", NULL, statistics->io.cache_misses, explain);
		ExplainPropertyInteger("Bytes from File Cache", NULL, statistics->io.cache_bytes, explain);
	}
}

void
fdw_explain_scan(ForeignScanState *node, ExplainState *explain)
{
	const BatchScan *scan = node->fdw_state;
	const Source *source = scan->node.binding->source;
	const TableVersion *version = source->name.listing ? NULL : source->version;
	const char *format = format_name_of(version);

	ExplainPropertyText(psprintf("%s Table", format), string_to_server(source_label(&source->name)),
						explain);
	if (source->name.table.branch)
		ExplainPropertyText(psprintf("%s Branch", format),
							string_to_server(source->name.table.branch), explain);
	if (source->name.nshards > 0)
		ExplainPropertyText("Paimon Shard",
							psprintf("%d/%d", source->name.shard, source->name.nshards), explain);
	if (version && version->snapshot)
		ExplainPropertyInteger(psprintf("%s Snapshot", format), NULL, version->snapshot->id,
							   explain);
	if (scan->clauses != NIL)
		explain_clauses(scan, explain);
	if (scan->is_aggregated)
		ExplainPropertyBool("Paimon Aggregation", true, explain);
	if (explain->analyze)
		explain_statistics(&scan->statistics, version != NULL, explain);
	if (explain->analyze && scan->cache && rescan_cache_hits(scan->cache) > 0)
	{
		ExplainPropertyInteger("Rescans from Cache", NULL, rescan_cache_hits(scan->cache), explain);
		explain_workspace(&scan->node.workspace, explain);
	}
}
