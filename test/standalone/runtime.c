/*
 * runtime.c
 *	  What the server provides through src/base/pg_*.c, for plain programs.
 *
 * Every allocation is one malloc, so that a sanitizer sees each overrun.  An
 * error that nothing catches is printed with its SQLSTATE, and ends the
 * program with status 1.
 */
#include "runtime.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <time.h>

#include "base/bounds.h"
#include "base/calendar.h"
#include "base/deferred_error.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define ZONE_DIRECTORY "/usr/share/zoneinfo"

/* Precedes each allocation.  Its size leaves that aligned to 8 bytes only, as in the server. */
typedef struct Chunk
{
	LIST_ENTRY(Chunk) link;
	Arena *arena;
	size_t size;
	size_t misalignment;
} Chunk;

typedef struct Release
{
	struct Release *next;
	void (*release)(void *);
	void *arg;
} Release;

struct MemoryContextData
{
	LIST_ENTRY(MemoryContextData) link;
	LIST_HEAD(, MemoryContextData) children;
	LIST_HEAD(, Chunk) chunks;
	Release *releases;
};

typedef struct Catcher
{
	jmp_buf jump;
	Failure *failure;
	Arena *arena;
} Catcher;

struct ZoneRules
{
	const ZoneRules *next;
	char *path;
};

size_t runtime_peak_bytes = 0;
size_t runtime_byte_limit = SIZE_MAX;
void (*runtime_interrupt_hook)(void) = NULL;

static Arena top_arena;
static Arena *current_arena = &top_arena;
static size_t held_bytes = 0;
static Catcher *catcher = NULL;
static ErrorScope *innermost_scope = NULL;

static void *
allocated(void *pointer)
{
	if (!pointer)
	{
		fputs("out of memory\n", stderr);
		abort();
	}
	return pointer;
}

static Arena *
create_under(Arena *parent)
{
	Arena *arena = allocated(calloc(1, sizeof(Arena)));

	LIST_INSERT_HEAD(&parent->children, arena, link);
	return arena;
}

Arena *
arena_create(const char *name)
{
	return create_under(current_arena);
}

Arena *
arena_create_lasting(const char *name)
{
	return create_under(&top_arena);
}

Arena *
arena_current(void)
{
	return current_arena;
}

Arena *
arena_switch(Arena *arena)
{
	Arena *previous = current_arena;

	current_arena = arena;
	return previous;
}

void
arena_reset(Arena *arena)
{
	while (!LIST_EMPTY(&arena->children))
		arena_delete(LIST_FIRST(&arena->children));
	for (; arena->releases; arena->releases = arena->releases->next)
		arena->releases->release(arena->releases->arg);
	while (!LIST_EMPTY(&arena->chunks))
		mem_free(LIST_FIRST(&arena->chunks) + 1);
}

void
arena_delete(Arena *arena)
{
	arena_reset(arena);
	LIST_REMOVE(arena, link);
	free(arena);
}

void
arena_set_parent(Arena *arena, Arena *parent)
{
	LIST_REMOVE(arena, link);
	LIST_INSERT_HEAD(&parent->children, arena, link);
}

size_t
arena_size(Arena *arena)
{
	size_t size = 0;

	for (Chunk *chunk = LIST_FIRST(&arena->chunks); chunk; chunk = LIST_NEXT(chunk, link))
		size += chunk->size;
	for (Arena *child = LIST_FIRST(&arena->children); child; child = LIST_NEXT(child, link))
		size += arena_size(child);
	return size;
}

void
arena_set_bounded(Arena *arena)
{
	/* Here runtime_byte_limit bounds all arenas together. */
}

void
arena_on_release(void (*release)(void *), void *arg)
{
	Release *entry = mem_new(Release);

	*entry = (Release){current_arena->releases, release, arg};
	current_arena->releases = entry;
}

void *
mem_resize(void *pointer, size_t size)
{
	Chunk *chunk = pointer ? (Chunk *) pointer - 1 : NULL;
	Arena *arena = chunk ? chunk->arena : current_arena;
	size_t others = held_bytes - (chunk ? chunk->size : 0);

	if (size > (size_t) MAX_ALLOCATION)
		fail(FAIL_LIMIT, "cannot hold %zu bytes in one piece; the limit is 1 GB", size);

	/* Small requests pass, because raising the error makes some. */
	if (size > 4 * KIB && others + size > runtime_byte_limit)
		fail(FAIL_LIMIT, "this program may hold only %zu bytes", runtime_byte_limit);

	if (chunk)
		LIST_REMOVE(chunk, link);
	chunk = allocated(realloc(chunk, sizeof(Chunk) + size));
	chunk->arena = arena;
	chunk->size = size;
	LIST_INSERT_HEAD(&arena->chunks, chunk, link);
	held_bytes = others + size;
	runtime_peak_bytes = GREATER(runtime_peak_bytes, held_bytes);
	return chunk + 1;
}

void *
mem_alloc(size_t size)
{
	return mem_resize(NULL, size);
}

void *
mem_alloc_zero(size_t size)
{
	return memset(mem_alloc(size), 0, size);
}

void
mem_free(void *pointer)
{
	if (pointer)
	{
		Chunk *chunk = (Chunk *) pointer - 1;

		held_bytes -= chunk->size;
		LIST_REMOVE(chunk, link);
		free(chunk);
	}
}

static void
report(const Failure *failure)
{
	fprintf(stderr, "ERROR %s: %s\n", failure_sqlstate(failure->kind), failure->message);
	if (failure->detail)
		fprintf(stderr, "DETAIL: %s\n", failure->detail);
	if (failure->hint)
		fprintf(stderr, "HINT: %s\n", failure->hint);
	for (const ErrorScope *scope = innermost_scope; scope; scope = scope->link[0])
		fprintf(stderr, "CONTEXT: %s \"%s\"\n", scope->what, scope->name);
}

void
failure_raise(const Failure *failure)
{
	if (!catcher)
	{
		report(failure);
		exit(1);
	}
	arena_switch(catcher->arena);
	*catcher->failure = (Failure){failure->kind, string_copy(failure->message),
								  string_copy(failure->detail), string_copy(failure->hint)};
	longjmp(catcher->jump, 1);
}

bool
failure_catch(void (*action)(void *), void *arg, Failure *failure)
{
	Catcher *outer = catcher;
	ErrorScope *scope = innermost_scope;
	Catcher inner = {.failure = failure, .arena = current_arena};

	catcher = &inner;
	if (setjmp(inner.jump) != 0)
	{
		catcher = outer;
		innermost_scope = scope;
		return false;
	}
	action(arg);
	catcher = outer;
	return true;
}

/* Here every error is a Failure. */
DeferredError *
error_defer(void (*action)(void *), void *arg)
{
	Failure failure;

	return failure_catch(action, arg, &failure) ? NULL : mem_copy(&failure, sizeof(failure));
}

void
deferred_error_raise(DeferredError *error)
{
	failure_raise((const Failure *) error);
}

void
warn_with(const char *detail, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(stderr, "WARNING: %s\n", string_vformat(format, args));
	va_end(args);
	if (detail)
		fprintf(stderr, "DETAIL: %s\n", detail);
}

void
error_scope_enter(ErrorScope *scope, const char *what, const char *name)
{
	*scope = (ErrorScope){{innermost_scope}, what, name};
	innermost_scope = scope;
}

void
error_scope_leave(ErrorScope *scope)
{
	innermost_scope = scope->link[0];
}

void
check_interrupts(void)
{
	if (runtime_interrupt_hook)
		runtime_interrupt_hook();
}

bool
cancel_is_pending(void)
{
	return false;
}

void
check_recursion(void)
{
	check_interrupts();
}

const ZoneRules *
zone_rules_load(const char *name)
{
	static const ZoneRules *loaded = NULL;
	const char *path = string_format(ZONE_DIRECTORY "/%s", name);
	struct stat status;

	for (const ZoneRules *rules = loaded; rules; rules = rules->next)
	{
		if (string_equal(rules->path, path))
			return rules;
	}
	if (strchr(name, '.') || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;

	Arena *caller = arena_switch(&top_arena);
	ZoneRules *rules = mem_new(ZoneRules);

	*rules = (ZoneRules){loaded, string_copy(path)};
	arena_switch(caller);
	loaded = rules;
	return rules;
}

int32_t
zone_rules_offset_at(const ZoneRules *rules, int64_t epoch_seconds)
{
	static const ZoneRules *selected = NULL;
	time_t instant = epoch_seconds;
	struct tm local;

	if (rules != selected)
	{
		setenv("TZ", rules->path, 1);
		tzset();
		selected = rules;
	}
	if (!localtime_r(&instant, &local))
		fail(FAIL_OUT_OF_RANGE, "timestamp out of range");
	return (int32_t) local.tm_gmtoff;
}
