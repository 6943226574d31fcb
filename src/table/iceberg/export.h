/*
 * export.h
 *	  Keeping a Paimon table's Iceberg export in step with it.
 */
#ifndef PAIMON_EXPORT_H
#define PAIMON_EXPORT_H

#include "table/iceberg/export_rules.h"

/*
 * Brings the export, if the table has one, to the table's latest snapshot, its
 * oldest and its tags.  The table has changed by then, so a failure is a warning.
 */
extern void iceberg_export_update(const TableVersion *version);

#endif /* PAIMON_EXPORT_H */
