/*
 * key_log.c
 *	  What a transaction has done to which keys of a table, subtransactions allowing.
 *
 * Successive keys with equal events share an entry, whose number is their mark.
 */
#include "table/write/key_log.h"

#include "table/write/key_marks.h"

#define ROLLED_BACK (-1)

/* Entries are numbered from 1, and 0 is none. */
typedef struct Entry
{
	KeyEvent event; /* its level may be ROLLED_BACK */
	int previous;	/* the one before it that was not rolled back then */
} Entry;

struct KeyLog
{
	Arena *arena;
	KeyMarks *marks; /* NULL while the log is empty */
	Entry *entries;
	int nentries;
	int newest;	  /* of those that were not rolled back */
	bool is_open; /* the last entry may take more keys */
};

/* What the entries of one key say, among those that count. */
typedef struct Search
{
	const KeyLog *log;
	uint32_t from_command;
	int first;
	int last;
	int64_t earliest_read;
} Search;

KeyLog *
key_log_create(void)
{
	KeyLog *log = mem_new(KeyLog);

	log->arena = arena_create("paimon changed keys");
	return log;
}

static KeyEvent *
event_at(const KeyLog *log, int number)
{
	return &log->entries[number - 1].event;
}

static bool
events_equal(const KeyEvent *a, const KeyEvent *b)
{
	return a->level == b->level && a->command == b->command &&
		   a->is_retraction == b->is_retraction && read_points_equal(a->read, b->read);
}

void
key_log_add(KeyLog *log, Bytes key, KeyEvent event)
{
	if (!log->is_open || !events_equal(event_at(log, log->nentries), &event))
	{
		Arena *caller = arena_switch(log->arena);

		if (!log->marks)
			log->marks = key_marks_create();
		*array_push(log->entries, log->nentries) = (Entry){event, log->newest};
		log->newest = log->nentries;
		log->is_open = true;
		arena_switch(caller);
	}
	key_marks_add(log->marks, key, log->nentries);
}

static void
note_entry(void *arg, uint32_t mark)
{
	Search *search = arg;
	int number = (int) mark;
	const KeyEvent *event = event_at(search->log, number);

	if (event->level == ROLLED_BACK || event->command < search->from_command)
		return;
	search->first = search->first == 0 ? number : LESSER(search->first, number);
	search->last = GREATER(search->last, number);
	search->earliest_read = LESSER(search->earliest_read, event->read.snapshot);
}

static Search
search_key(const KeyLog *log, Bytes key, uint32_t from_command)
{
	Search search = {log, from_command, .earliest_read = NOTHING_READ.snapshot};

	if (log->newest != 0)
		key_marks_visit(log->marks, key, note_entry, &search);
	return search;
}

RowFate
key_log_fate(const KeyLog *log, Bytes key, uint32_t command)
{
	/* As in a heap, the first change to the version that the command sees decides. */
	int first = search_key(log, key, command).first;

	if (first == 0)
		return FATE_UNCHANGED;
	return event_at(log, first)->command == command ? FATE_CHANGED_BY_SAME : FATE_CHANGED_BY_LATER;
}

int
key_log_position(KeyLog *log)
{
	log->is_open = false;
	return log->nentries;
}

const KeyEvent *
key_log_last_event(const KeyLog *log, Bytes key, int position)
{
	int last = search_key(log, key, 0).last;

	return last > position ? event_at(log, last) : NULL;
}

bool
key_log_was_read_before(const KeyLog *log, Bytes key, int64_t snapshot)
{
	return search_key(log, key, 0).earliest_read < snapshot;
}

void
key_log_list_reads(const KeyLog *log, ReadPointList *points)
{
	for (int number = log->newest; number != 0; number = log->entries[number - 1].previous)
		read_point_list_add(points, event_at(log, number)->read);
}

void
key_log_clear(KeyLog *log)
{
	arena_reset(log->arena);
	*log = (KeyLog){.arena = log->arena};
}

void
key_log_end_level(KeyLog *log, int level, bool committed)
{
	for (int number = log->newest; number != 0 && event_at(log, number)->level >= level;)
	{
		event_at(log, number)->level = committed ? level - 1 : ROLLED_BACK;
		number = log->entries[number - 1].previous;
		if (!committed)
			log->newest = number;
	}
}
