/*
 * properties.c
 *	  A small map from strings to strings.
 */
#include "base/properties.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

static Property *
find(const Properties *properties, const char *key)
{
	for (int i = 0; i < properties->count; i++)
	{
		if (strcmp(properties->items[i].key, key) == 0)
			return &properties->items[i];
	}
	return NULL;
}

void
properties_set(Properties *properties, const char *key, const char *value)
{
	Property *property = find(properties, key);

	check_interrupts();
	if (property && value)
		property->value = value;
	else if (value)
		*array_push(properties->items, properties->count) = (Property){key, value};
	else if (property)
	{
		const Property *last = &properties->items[--properties->count];

		memmove(property, property + 1, (last - property) * sizeof(Property));
	}
}

Properties
properties_copy(const Properties *properties)
{
	Properties copy = {0};

	for (int i = 0; i < properties->count; i++)
	{
		const Property *source = &properties->items[i];

		*array_push(copy.items, copy.count) =
			(Property){string_copy(source->key), string_copy(source->value)};
	}
	return copy;
}

const char *
properties_get(const Properties *properties, const char *key, const char *fallback)
{
	const Property *property = find(properties, key);

	return property ? property->value : fallback;
}

static NORETURN void
reject(const Property *property, const char *hint)
{
	fail_with(FAIL_BAD_OPTION, NULL, hint, "invalid value for option \"%s\": \"%s\"", property->key,
			  property->value);
}

bool
properties_get_boolean(const Properties *properties, const char *key, bool fallback)
{
	const Property *property = find(properties, key);
	bool value = fallback;

	if (property && !text_parse_boolean(property->value, &value))
		reject(property, "Use true or false.");
	return value;
}

static int64_t
get_number(const Property *property, int64_t fallback, bool (*parse)(const char *, int64_t *),
		   const char *hint)
{
	int64_t value = fallback;

	if (property && !parse(property->value, &value))
		reject(property, hint);
	return value;
}

int64_t
properties_get_integer(const Properties *properties, const char *key, int64_t fallback)
{
	return get_number(find(properties, key), fallback, text_parse_integer, "Use a whole number.");
}

int64_t
properties_get_size(const Properties *properties, const char *key, int64_t fallback)
{
	return get_number(find(properties, key), fallback, text_parse_size,
					  "Use a size such as \"64 mb\".");
}

int64_t
properties_get_duration(const Properties *properties, const char *key, int64_t fallback_millis)
{
	return get_number(find(properties, key), fallback_millis, text_parse_duration,
					  "Use a duration such as \"30 s\" or \"500 ms\".");
}
