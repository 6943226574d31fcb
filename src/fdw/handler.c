/*
 * handler.c
 *	  The wrapper's table of callbacks.
 */
#include "postgres.h"

#include "fdw/aggregate/aggregate.h"
#include "fdw/analyze.h"
#include "fdw/handler.h"
#include "fdw/import/import.h"
#include "fdw/write/modify.h"
#include "fdw/scan/executor.h"
#include "fdw/scan/parallel.h"
#include "fdw/scan/planner.h"

PG_FUNCTION_INFO_V1(paimon_fdw_handler);

Datum
paimon_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = fdw_get_rel_size;
	routine->GetForeignPaths = fdw_get_paths;
	routine->GetForeignUpperPaths = fdw_get_upper_paths;
	routine->GetForeignPlan = fdw_get_plan;
	routine->BeginForeignScan = fdw_begin_scan;
	routine->IterateForeignScan = fdw_iterate_scan;
	routine->RecheckForeignScan = fdw_recheck_scan;
	routine->ReScanForeignScan = fdw_rescan;
	routine->EndForeignScan = fdw_end_scan;
	routine->ExplainForeignScan = fdw_explain_scan;

	routine->IsForeignScanParallelSafe = fdw_is_parallel_safe;
	routine->EstimateDSMForeignScan = fdw_estimate_dsm;
	routine->InitializeDSMForeignScan = fdw_initialize_dsm;
	routine->ReInitializeDSMForeignScan = fdw_reinitialize_dsm;
	routine->InitializeWorkerForeignScan = fdw_initialize_worker;
	routine->ShutdownForeignScan = fdw_shutdown_scan;

	modify_install(routine);

	routine->AnalyzeForeignTable = fdw_analyze_table;
	routine->ImportForeignSchema = fdw_import_schema;

	PG_RETURN_POINTER(routine);
}

bool
handler_owns(const FdwRoutine *routine)
{
	return routine->BeginForeignScan == fdw_begin_scan;
}
