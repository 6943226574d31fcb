/*
 * transaction.h
 *	  Work that is published when the transaction commits.
 */
#ifndef PAIMON_TRANSACTION_H
#define PAIMON_TRANSACTION_H

/*
 * One that has only check() and end() changes nothing.  It is checked if the
 * transaction has written anything, to Paimon or locally.
 */
typedef struct TransactionParticipant
{
	bool (*has_work)(void);

	/* Both may fail, and so abort the transaction.  All check before any publishes. */
	void (*check)(void);
	void (*publish)(void);

	/* May be NULL, and must not fail.  All publish before any follows up. */
	void (*follow_up)(void);

	/* These two must not fail.  A subtransaction has ended, or the transaction. */
	void (*end_level)(int nesting_level, bool committed);
	void (*end)(void);
} TransactionParticipant;

/*
 * Enlists it until the transaction ends, if it is not enlisted yet.  end() is
 * called while TopTransactionContext still exists.  It may follow publish()
 * even if the transaction aborts, and must then undo nothing.
 */
extern void transaction_join(const TransactionParticipant *participant);

/* For publish(): names, in UTF-8, what can no longer be undone if something else now fails. */
extern void transaction_note_published(const char *what);
extern bool transaction_has_published(void);

#endif /* PAIMON_TRANSACTION_H */
