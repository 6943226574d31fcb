/*
 * redact.h
 *	  Making a remote's words fit to be shown.
 */
#ifndef PAIMON_REDACT_H
#define PAIMON_REDACT_H

#include "base/text.h"

/* Blots out whatever they quote of the secrets, which may be NULL, and cuts them short. */
extern const char *redact_secrets(const char *words, StringList secrets);

#endif /* PAIMON_REDACT_H */
