/*
 * paging.c
 *	  Following the page tokens of a listing, and making sure that it ends.
 */
#include "io/http/paging.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/crypto.h"

/* A server that filters or skips deleted entries sends some, but not so many in a row. */
#define MAX_EMPTY_PAGES 1000

struct Paging
{
	const char *action;
	Arena *arena;
	ByteBuffer token;
	HashMap *seen_tokens; /* by digest, since a token can be of any length */
	int pages;
	int empty_pages;
	int64_t name_bytes;
};

Paging *
paging_begin(const char *action)
{
	Paging *paging = mem_new(Paging);

	paging->action = action;
	paging->arena = arena_current();
	paging->token = buffer_create(0);
	paging->seen_tokens = hash_map_create();
	return paging;
}

const char *
paging_token(Paging *paging)
{
	return paging->token.length > 0 ? buffer_string(&paging->token) : NULL;
}

static void
require_within(const Paging *paging, int64_t count, int64_t limit, const char *what)
{
	if (count > limit)
		fail(FAIL_LIMIT, "could not %s: the listing has more than %" PRId64 " %s", paging->action,
			 limit, what);
}

void
paging_turn(Paging *paging, const char *token, bool page_was_empty)
{
	if (token == NULL || token[0] == '\0')
	{
		paging->token.length = 0;
		return;
	}

	void **seen = hash_map_slot(paging->seen_tokens, digest_sha256(bytes_of_string(token)));

	if (*seen)
		fail(FAIL_IO, "could not %s: the server repeated a page token", paging->action);
	*seen = paging;
	paging->pages++;
	paging->empty_pages = page_was_empty ? paging->empty_pages + 1 : 0;
	require_within(paging, paging->pages + 1, MAX_LISTING_PAGES, "pages");
	require_within(paging, paging->empty_pages, MAX_EMPTY_PAGES, "empty pages in a row");
	paging->token.length = 0;
	buffer_append_string(&paging->token, token);
}

const char *
paging_keep_name(Paging *paging, Bytes name)
{
	paging->name_bytes += (int64_t) name.length;
	require_within(paging, paging->name_bytes, MAX_METADATA_BYTES, "bytes of names");

	Arena *caller = arena_switch(paging->arena);
	const char *copy = string_of_bytes(name);

	arena_switch(caller);
	return copy;
}
