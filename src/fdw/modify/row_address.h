/*
 * row_address.h
 *	  How the address of an append table's row gets from the scan to its UPDATE or DELETE.
 *
 * It travels as the ctid, which only the scan of the statement's target sets.
 */
#ifndef PAIMON_ROW_ADDRESS_H
#define PAIMON_ROW_ADDRESS_H

#include "storage/itemptr.h"

#include "base/error.h"
#include "fdw/modify/modify_methods.h"
#include "table/write/removal/removals.h"

/* A block number has 32 bits, and a valid offset is not 0. */
#define ADDRESS_OFFSET_BITS (ROW_ADDRESS_BITS - 32)

static inline void
ctid_set_address(ItemPointer ctid, uint64_t address)
{
	ItemPointerSet(ctid, (BlockNumber) (address >> ADDRESS_OFFSET_BITS),
				   (OffsetNumber) (address % (1 << ADDRESS_OFFSET_BITS) + 1));
}

static inline uint64_t
ctid_address(const ItemPointerData *ctid)
{
	return ((uint64_t) ItemPointerGetBlockNumberNoCheck(ctid) << ADDRESS_OFFSET_BITS) +
		   ItemPointerGetOffsetNumberNoCheck(ctid) - 1;
}

/* Compared with the ctids of any other scan, it would choose the wrong rows. */
static inline void
require_no_ctid_condition(const ModifyTarget *target, const char *label)
{
	if (target->tests_ctid)
		fail_with(FAIL_UNSUPPORTED, "Its rows have no lasting ctid.",
				  "Choose the rows by their columns.",
				  "cannot change rows of Paimon table \"%s\" by their ctid", label);
}

#endif /* PAIMON_ROW_ADDRESS_H */
