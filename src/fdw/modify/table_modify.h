/*
 * table_modify.h
 *	  INSERT, UPDATE and DELETE on a Paimon table.
 */
#ifndef PAIMON_TABLE_MODIFY_H
#define PAIMON_TABLE_MODIFY_H

#include "fdw/modify/modify_methods.h"

extern const ModifyMethods table_modify_methods;

#endif /* PAIMON_TABLE_MODIFY_H */
