/*
 * orc_values.h
 *	  Decoding the streams of an ORC column into a vector.
 */
#ifndef PAIMON_ORC_VALUES_H
#define PAIMON_ORC_VALUES_H

#include "format/orc/orc_column.h"

/* The vector is in the current arena, and its strings last until the column next moves. */
extern Vector *orc_values_read(OrcColumn *column, int count);

#endif /* PAIMON_ORC_VALUES_H */
