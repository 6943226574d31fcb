/*
 * pin_scope.c
 *	  The scope within which a table keeps one snapshot.
 *
 * A scope is known by its memory context, and ends when that is reset, however
 * the statement or transaction ends.  Several are open at once when there are
 * cursors, or queries inside functions.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "utils/memutils.h"

#include "base/error.h"
#include "base/memory.h"
#include "bridge/pending_writes.h"
#include "bridge/pin_scope.h"

typedef struct Scope
{
	dlist_node link;
	MemoryContext context;
	PinSet *pins;
} Scope;

static dlist_head scopes = DLIST_STATIC_INIT(scopes);

static void
end_scope(void *scope)
{
	dlist_delete(&((Scope *) scope)->link);
}

static PinSet *
begin_scope(MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Scope *scope = mem_new(Scope);

	scope->context = context;
	scope->pins = pins_create();
	arena_on_release(end_scope, scope);
	dlist_push_head(&scopes, &scope->link);
	MemoryContextSwitchTo(caller);
	return scope->pins;
}

PinSet *
statement_pins(MemoryContext query_context, bool create)
{
	MemoryContext context = query_context;
	dlist_iter iter;

	pending_forbid_in_worker();
	if (IsolationUsesXactSnapshot())
	{
		if (IsParallelWorker())
			fail_with(
				FAIL_UNSUPPORTED, NULL, "Mark the function PARALLEL RESTRICTED.",
				"cannot read a Paimon table from a function in a parallel worker at this isolation level");
		context = TopTransactionContext;
		create = true;
	}

	dlist_foreach (iter, &scopes)
	{
		const Scope *scope = dlist_container(Scope, link, iter.cur);

		if (scope->context == context)
			return scope->pins;
	}
	return context && create ? begin_scope(context) : NULL;
}
