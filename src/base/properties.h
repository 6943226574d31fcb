/*
 * properties.h
 *	  A small map from strings to strings, in order of insertion.
 *
 * A zeroed Properties is empty.  Keys and values are borrowed, not copied.
 */
#ifndef PAIMON_PROPERTIES_H
#define PAIMON_PROPERTIES_H

#include "base/base.h"

typedef struct Property
{
	const char *key;
	const char *value;
} Property;

typedef struct Properties
{
	Property *items;
	int count;
} Properties;

/* Replaces any earlier value.  NULL removes the key. */
extern void properties_set(Properties *properties, const char *key, const char *value);

/* Copies the strings too. */
extern Properties properties_copy(const Properties *properties);

/* Each returns the fallback for an absent key.  A malformed value is FAIL_BAD_OPTION. */
extern const char *properties_get(const Properties *properties, const char *key,
								  const char *fallback);
extern bool properties_get_boolean(const Properties *properties, const char *key, bool fallback);
extern int64_t properties_get_integer(const Properties *properties, const char *key,
									  int64_t fallback);
extern int64_t properties_get_size(const Properties *properties, const char *key, int64_t fallback);
extern int64_t properties_get_duration(const Properties *properties, const char *key,
									   int64_t fallback_millis);

#endif /* PAIMON_PROPERTIES_H */
