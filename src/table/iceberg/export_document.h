/*
 * export_document.h
 *	  The metadata file of a Paimon table's Iceberg export.
 */
#ifndef PAIMON_EXPORT_DOCUMENT_H
#define PAIMON_EXPORT_DOCUMENT_H

#include "table/iceberg/export_rules.h"

typedef struct ExportDocument
{
	const Json *base; /* the file to go on from; may be NULL */
	const char *location;
	const Json **snapshots; /* at least one; the last is current */
	int nsnapshots;
	int64_t next_row_id;
} ExportDocument;

/* How many of the oldest snapshots Paimon has expired, or Java's export would leave out. */
extern int export_count_expired(const ExportDocument *document, const TableVersion *latest);

/* With the table's schema and tags. */
extern Json *export_document_json(const ExportDocument *document, const ExportRules *rules,
								  const TableVersion *latest);

#endif /* PAIMON_EXPORT_DOCUMENT_H */
