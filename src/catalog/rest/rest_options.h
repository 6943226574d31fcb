/*
 * rest_options.h
 *	  The options that a REST catalog hands out, in its handshake and in data tokens.
 */
#ifndef PAIMON_REST_OPTIONS_H
#define PAIMON_REST_OPTIONS_H

#include "base/json.h"

/* Our own options, over the handshake's defaults and under its overrides. */
extern Properties rest_options_merge(const Properties *own, const Json *handshake);

/* The options of a data token that is to be laid over our own. */
extern Properties rest_options_of_token(const Properties *own, const Json *token);

/* The handshake's "table-default.*", without that prefix. */
extern Properties rest_table_defaults(const Json *handshake);

#endif /* PAIMON_REST_OPTIONS_H */
