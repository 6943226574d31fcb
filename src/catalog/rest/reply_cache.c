/*
 * reply_cache.c
 *	  Handshakes and tokens, kept from one statement to the next.
 */
#include "catalog/rest/reply_cache.h"

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "io/access.h"

/* Nothing is freed piecemeal.  At this size, some thousands of tokens, the cache starts again. */
#define MAX_CACHE_BYTES (8 * MIB)

typedef struct CachedReply
{
	const char *text;
	int64_t fetched_millis;
	int64_t expires_millis;
} CachedReply;

static Arena *cache_arena = NULL;
static HashMap *replies = NULL;

static Bytes
scoped_key(const char *scope, const char *key)
{
	return bytes_of_string(string_format("%s %s", scope, key));
}

const Json *
reply_cache_get(const char *scope, const char *key)
{
	const CachedReply *reply = replies ? hash_map_get(replies, scoped_key(scope, key)) : NULL;

	if (!reply || token_is_due(reply->fetched_millis, reply->expires_millis))
		return NULL;
	return json_parse(bytes_of_string(reply->text));
}

void
reply_cache_put(const char *scope, const char *key, const Json *reply, int64_t expires_millis)
{
	Bytes full_key = scoped_key(scope, key);

	if (!cache_arena)
		cache_arena = arena_create_lasting("paimon_fdw reply cache");
	if (arena_size(cache_arena) > MAX_CACHE_BYTES)
		reply_cache_clear();

	Arena *caller = arena_switch(cache_arena);
	CachedReply *cached = mem_new(CachedReply);

	*cached = (CachedReply){json_format(reply), clock_millis(), expires_millis};
	if (!replies)
		replies = hash_map_create();
	*hash_map_slot(replies, full_key) = cached;
	arena_switch(caller);
}

void
reply_cache_clear(void)
{
	replies = NULL;
	if (cache_arena)
		arena_reset(cache_arena);
}
