/*
 * paging.h
 *	  Following the page tokens of a listing, and making sure that it ends.
 */
#ifndef PAIMON_PAGING_H
#define PAIMON_PAGING_H

#include "base/base.h"

typedef struct Paging Paging;

/* Lives in the current arena, like the action, which completes "could not ...". */
extern Paging *paging_begin(const char *action);

/* The token of the next page; NULL before the first and after the last. */
extern const char *paging_token(Paging *paging);

/*
 * Takes the token that a page ended with: NULL or "" if it was the last.  One
 * that came before is FAIL_IO, and a listing that goes on and on FAIL_LIMIT.
 */
extern void paging_turn(Paging *paging, const char *token, bool page_was_empty);

/* Copies a listed name into the listing's arena.  Too many bytes of them is FAIL_LIMIT. */
extern const char *paging_keep_name(Paging *paging, Bytes name);

#endif /* PAIMON_PAGING_H */
