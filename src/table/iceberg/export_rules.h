/*
 * export_rules.h
 *	  What a Paimon table's options say about its Iceberg export.
 */
#ifndef PAIMON_EXPORT_RULES_H
#define PAIMON_EXPORT_RULES_H

#include "table/version.h"

typedef struct ExportRules
{
	const char *directory; /* of the metadata; NULL if there is no export */
	int format_version;
	bool has_vectors; /* deletion vectors are exported too */
	ReadRules reading;
} ExportRules;

/* FAIL_UNSUPPORTED for an export that we could not keep up.  Only the main branch has one. */
extern ExportRules export_rules_of(const TableVersion *version);

/* Iceberg's readers do not merge, so a keyed table shows them only records that need none. */
extern bool export_rules_show(const ExportRules *rules, const DataFile *file);

/* Where a file of the export is, whichever way its metadata spells the directory. */
extern const char *export_file_uri(const ExportRules *rules, const char *path);

#endif /* PAIMON_EXPORT_RULES_H */
