/*
 * pg_progress.c
 *	  How far long work on a table has come, for other processes to see.
 *
 * The server's own progress reports have no place for an extension's commands.
 * Slots are read without a lock: at worst, a reader sees parts of two reports.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "base/memory.h"
#include "base/pg_shared_area.h"
#include "base/progress.h"

/* Work beyond that many processes goes on unseen. */
#define PROGRESS_SLOTS 64

static Progress *slots = NULL;
static Progress *own_slot = NULL;
static void (*own_poll)(void) = NULL;

static void
release_slot(void *arg)
{
	if (own_slot)
	{
		own_slot->relation = InvalidOid;
		__atomic_store_n(&own_slot->pid, 0, __ATOMIC_RELEASE);
	}
	own_slot = NULL;
	own_poll = NULL;
}

static void
release_slot_at_exit(int code, Datum arg)
{
	release_slot(NULL);
}

static void
attach_slots(void)
{
	if (slots)
		return;
	slots = shared_area("paimon_fdw progress", PROGRESS_SLOTS * sizeof(Progress));
	on_shmem_exit(release_slot_at_exit, 0);
}

void
progress_begin(uint32_t relation, void (*poll)(void))
{
	attach_slots();
	arena_on_release(release_slot, NULL);
	own_poll = poll;
	for (int i = 0; !own_slot && i < PROGRESS_SLOTS; i++)
	{
		int nobody = 0;

		if (__atomic_compare_exchange_n(&slots[i].pid, &nobody, MyProcPid, false, __ATOMIC_ACQUIRE,
										__ATOMIC_RELAXED))
			own_slot = &slots[i];
	}
	if (own_slot)
		*own_slot = (Progress){.pid = MyProcPid, .database = MyDatabaseId, .relation = relation};
}

void
progress_report(const char *phase, int64_t done, int64_t total)
{
	if (own_slot)
	{
		strlcpy(own_slot->phase, phase, sizeof(own_slot->phase));
		own_slot->done = done;
		own_slot->total = total;
	}
	if (own_poll)
		own_poll();
}

bool
progress_find(uint32_t relation, Progress *progress)
{
	attach_slots();
	for (int i = 0; i < PROGRESS_SLOTS; i++)
	{
		*progress = slots[i];
		progress->phase[MAX_PHASE_LENGTH] = '\0';
		if (progress->pid != 0 && progress->database == MyDatabaseId &&
			progress->relation == relation)
			return true;
	}
	return false;
}
