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

/* The scalar that the chain reaches through ROWs alone, in its own type; or NULL. */
extern Expression *row_field_create(const JsonChain *chain, Expression *root);

/* Gives a call whose argument is the chain's root a kernel, if that is in a stored form. */
extern void json_chain_apply(const JsonChain *chain, Expression *call);

#endif /* PAIMON_JSON_PATH_H */
