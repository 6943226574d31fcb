/*
 * option_refusal.h
 *	  Lists of the table options that a reader or a writer cannot honour.
 */
#ifndef PAIMON_OPTION_REFUSAL_H
#define PAIMON_OPTION_REFUSAL_H

#include "base/properties.h"
#include "base/text.h"

typedef struct Refusal
{
	const char *prefix;
	const char *suffix;			 /* NULL if the prefix is the whole key */
	const char *harmless_values; /* separated by spaces; a blank value always is */
	const char *explanation;	 /* may be NULL */
} Refusal;

/* Whether the value, in any letter case, is among the choices, which spaces separate. */
static inline bool
option_is_one_of(const char *value, const char *choices)
{
	return string_list_find(string_split(choices, ' '), string_lower(string_trim(value))) >= 0;
}

static inline bool
refusal_applies(const Refusal *refusal, const Property *option)
{
	const char *rest = string_after(option->key, refusal->prefix);

	return rest && (refusal->suffix ? string_ends_with(rest, refusal->suffix) : rest[0] == '\0') &&
		   string_trim(option->value)[0] != '\0' &&
		   !option_is_one_of(option->value, refusal->harmless_values);
}

#endif /* PAIMON_OPTION_REFUSAL_H */
