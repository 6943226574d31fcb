/*
 * datum_vector.h
 *	  Between Datums of any SQL type and column vectors.
 *
 * A vector holds SQL values in one of two forms. In the stored form its type is
 * one of Paimon's, and it stands for that type's natural Datums. Otherwise its
 * type is TYPE_DATUM: a Datum that is passed by value is kept in STORAGE_INT64,
 * and any other in STORAGE_BYTES, whole, detoasted, and aligned for the server.
 */
#ifndef PAIMON_DATUM_VECTOR_H
#define PAIMON_DATUM_VECTOR_H

#include "vector/vector.h"

/* The TYPE_DATUM that holds an SQL type. */
extern const DataType *datum_type_of(Oid type);

/* The stored form if every value of the SQL type has one, as integers do; else datum_type_of(). */
extern const DataType *vector_type_of(Oid type);

/*
 * The arrays have an element for each selected row, and the vector has nrows
 * rows. The type is from one of the above. The vector may borrow the Datums' bytes.
 *
 * For a join key, the type may also be a DATE or a timestamp in microseconds. An infinity
 * then becomes a value that is out of the server's range, and so equals no other.
 */
extern const Vector *vector_from_datums(const DataType *type, const Datum *values,
										const bool *nulls, Selection selection, int nrows);

/*
 * The same for a type that has no stored form for some values: a DATE, a timestamp in
 * microseconds, or a varying DECIMAL. NULL if one of the Datums is such a value.
 */
extern const Vector *vector_try_from_datums(const DataType *type, const Datum *values,
											const bool *nulls, Selection selection, int nrows);

/* The reverse, for a vector in either form. The Datums last as it and the current arena do. */
extern void vector_to_datums(const Vector *vector, Selection selection, Datum *values, bool *nulls);

#endif /* PAIMON_DATUM_VECTOR_H */
