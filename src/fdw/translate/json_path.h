/*
 * json_path.h
 *	  Chains of -> and ->> on a ROW, MAP or VARIANT, without building its jsonb.
 */
#ifndef PAIMON_JSON_PATH_H
#define PAIMON_JSON_PATH_H

#include "nodes/primnodes.h"

#include "compute/kernels/kernel.h"

typedef struct JsonChain
{
	Var *root;
	StringList keys; /* at least one */
	bool as_text;	 /* it ends in ->> */
} JsonChain;

/* False unless the node is such a chain, from a column and with constant keys. */
extern bool json_chain_of(Node *node, JsonChain *chain);

/* The chain's value, given that of its root. NULL if the server must compute it. */
extern Expression *json_chain_create(JsonChain chain, Expression *root);

/* The field that a chain with ->> reaches through ROWs alone, in its own type; or NULL. */
extern Expression *row_field_create(JsonChain chain, Expression *root);

#endif /* PAIMON_JSON_PATH_H */
