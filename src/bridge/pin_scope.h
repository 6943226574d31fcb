/*
 * pin_scope.h
 *	  The scope within which a table keeps one snapshot.
 */
#ifndef PAIMON_PIN_SCOPE_H
#define PAIMON_PIN_SCOPE_H

#include "table/pins.h"

/*
 * The pins of the executor run that has this query context, or of the
 * transaction under REPEATABLE READ and above.  With no context, or one that
 * has none and must not be given any, there may be no pins.
 */
extern PinSet *statement_pins(MemoryContext query_context, bool create);

#endif /* PAIMON_PIN_SCOPE_H */
