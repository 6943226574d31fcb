/*
 * json.h
 *	  Reading and building JSON.
 *
 * This keeps jansson's header away from the server's, with which it clashes.
 * A document, and every string taken from it, lives as long as the arena in
 * which it was parsed or created.
 *
 * JSON null and an absent member are both a NULL pointer, which every reader
 * here accepts as an empty container.  A value of the wrong type, or a missing
 * required member, is FAIL_DAMAGED.
 */
#ifndef PAIMON_JSON_H
#define PAIMON_JSON_H

#include "base/properties.h"
#include "base/text.h"

typedef struct json_t Json;

/* The text must be an object or array.  The second form returns NULL and the reason. */
extern Json *json_parse(Bytes text);
extern Json *json_try_parse(Bytes text, const char **problem);

/* Both check this first: FAIL_LIMIT if the text has too many bytes or values. */
extern void json_check_size(Bytes text);

extern bool json_holds_object(const Json *json);
extern bool json_holds_array(const Json *json);
extern bool json_holds_string(const Json *json);
extern bool json_holds_integer(const Json *json);

extern const char *json_as_string(const Json *json);
extern int64_t json_as_integer(const Json *json);
extern double json_as_real(const Json *json); /* accepts an integer too */

extern int json_length(const Json *array);
extern Json *json_item(const Json *array, int index);

extern Json *json_member(const Json *object, const char *key);
extern StringList json_keys(const Json *object);
extern const char *json_get_string(const Json *object, const char *key, const char *fallback);

/* As Java's parser does, these take a value in quotes too, and the first drops a fraction. */
extern int64_t json_get_integer(const Json *object, const char *key, int64_t fallback);
extern bool json_get_boolean(const Json *object, const char *key, bool fallback);

extern StringList json_get_strings(const Json *object, const char *key);

/* Scalars of any type are taken as text; null members are left out. */
extern Properties json_get_properties(const Json *object, const char *key);

extern Json *json_require(const Json *object, const char *key);
extern const char *json_require_string(const Json *object, const char *key);
extern int64_t json_require_integer(const Json *object, const char *key);

extern Json *json_new_object(void);
extern Json *json_new_array(void);
extern Json *json_new_string(const char *string); /* passes NULL through */
extern Json *json_new_integer(int64_t value);
extern Json *json_new_boolean(bool value);
extern Json *json_new_strings(StringList strings);
extern Json *json_new_properties(const Properties *properties);

/* A NULL value is stored as JSON null. */
extern void json_put(Json *object, const char *key, const Json *value);
extern void json_append(Json *array, const Json *value);

extern char *json_format(const Json *json);		   /* on one line */
extern char *json_format_pretty(const Json *json); /* indented */

#endif /* PAIMON_JSON_H */
