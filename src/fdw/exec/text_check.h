/*
 * text_check.h
 *	  Checking a scan's strings while it is still known which file and column they are from.
 */
#ifndef PAIMON_TEXT_CHECK_H
#define PAIMON_TEXT_CHECK_H

#include "bridge/binding.h"

/* It starts zeroed, and remembers a dictionary so as to check its entries only once. */
typedef struct TextCheck
{
	uint64_t dictionary_id;
	bool dictionary_is_valid;
} TextCheck;

/* Raises what converting the selected rows of the column to Datums would. */
extern void text_check_column(TextCheck *check, const Binding *binding, BatchReader *reader,
							  int column);

#endif /* PAIMON_TEXT_CHECK_H */
