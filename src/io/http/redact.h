/*
 * redact.h
 *	  Removing secrets from a remote server's messages before they are shown.
 */
#ifndef PAIMON_REDACT_H
#define PAIMON_REDACT_H

#include "base/text.h"

/* Masks the secrets (NULLs are skipped) in a remote's message, and truncates a long one. */
extern const char *redact_secrets(const char *words, StringList secrets);

#endif /* PAIMON_REDACT_H */
