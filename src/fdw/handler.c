/*
 * handler.c
 *	  The wrapper's table of callbacks.
 */
#include "postgres.h"

#include "fdw/analyze.h"
#include "fdw/exec/executor.h"
#include "fdw/exec/parallel.h"
#include "fdw/import/import.h"
#include "fdw/modify/modify.h"
#include "fdw/plan/scan_plan.h"

PG_FUNCTION_INFO_V1(paimon_fdw_handler);

Datum
paimon_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = fdw_get_rel_size;
	routine->GetForeignPaths = fdw_get_paths;
	routine->GetForeignPlan = fdw_get_plan;
	routine->BeginForeignScan = fdw_begin_scan;
	routine->IterateForeignScan = fdw_iterate_scan;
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
