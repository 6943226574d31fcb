/*
 * type_parser.h
 *	  Types, as schemas spell them.
 */
#ifndef PAIMON_TYPE_PARSER_H
#define PAIMON_TYPE_PARSER_H

#include "base/json.h"
#include "vector/type.h"

/* A scalar type such as "DECIMAL(10, 2) NOT NULL"; FAIL_UNSUPPORTED for an unknown one. */
extern DataType *type_parse_scalar(const char *text);

/* The row type of a JSON array of fields. */
extern DataType *type_parse_fields(const Json *fields);

#endif /* PAIMON_TYPE_PARSER_H */
