/*
 * key_form.h
 *	  SQL's equality and order, as key tables and top-N apply them to vectors.
 */
#ifndef PAIMON_KEY_FORM_H
#define PAIMON_KEY_FORM_H

#include "compute/key_table.h"
#include "compute/top_n.h"

/* The form in which values are compared. */
typedef struct KeyForm
{
	const DataType
		*left; /* what each operand's column is converted to, unless it is that already */
	const DataType *right;
	const DataType *type; /* and these, for a KeyColumn */
	const Equality *equality;
} KeyForm;

/* Whether a key table can tell values apart exactly as this operator does, for that type. */
extern bool equality_is_supported(Oid opno, Oid type);

/* For such an operator, between columns of those vector types and SQL types. */
extern KeyForm key_form(Oid opno, Oid collation, const DataType *left, Oid left_sql,
						const DataType *right, Oid right_sql);

/* Whether predicate_compare() on the stored form is SQL's default order. */
extern bool type_sorts_as_stored(const DataType *type, Oid sql_type, Oid collation);

/* Its column is left for the caller to set, after converting it to the key's type. */
extern SortKey sort_key_of(Oid sortop, Oid collation, bool nulls_first, const DataType *type,
						   Oid sql_type);

#endif /* PAIMON_KEY_FORM_H */
