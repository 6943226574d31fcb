/*
 * rest_options.c
 *	  The options that a REST catalog hands out, in its handshake and in data tokens.
 *
 * Only those marked IN_REPLY in known_options.c are taken.  A store's keys come
 * from one source or the other, never mixed, and a catalog cannot send our keys
 * to another endpoint than the one that we were given for them.  The names of a
 * store's options that we do not know are kept, since they may forbid writing.
 */
#include "catalog/rest/rest_options.h"

#include "base/error.h"
#include "base/memory.h"
#include "catalog/known_options.h"
#include "io/s3/object_settings.h"

typedef struct StoreOptions
{
	const char *endpoint;
	const char *keys[3]; /* the id first */
} StoreOptions;

static const StoreOptions stores[] = {
	{"s3_endpoint", {"s3_access_key", "s3_secret_key", "s3_session_token"}},
	{"fs_oss_endpoint",
	 {"fs_oss_access_key_id", "fs_oss_access_key_secret", "fs_oss_security_token"}},
};

static bool
has_value(const Properties *options, const char *key)
{
	return properties_get(options, key, "")[0] != '\0';
}

static void
note_unknown_option(Properties *layer, const char *spelling, const char *value)
{
	const char *name = known_option_normalize(spelling);
	bool is_off = value[0] == '\0' || string_equal_any_case(value, "false") ||
				  string_equal_any_case(value, "none");

	if (string_after(name, "s3_") || string_after(name, "fs_oss_"))
		properties_set(layer, string_format(UNKNOWN_SETTING_PREFIX "%s", name),
					   is_off ? "" : spelling);
}

/* Under canonical names.  An option that the reply unsets has the value "". */
static Properties
read_layer(const Json *reply, const char *member)
{
	StringList spellings = json_keys(json_member(reply, member));
	Properties values = json_get_properties(reply, member);
	Properties layer = {0};

	for (int i = 0; i < spellings.count; i++)
	{
		const char *spelling = spellings.items[i];
		const KnownOption *option = known_option_find(spelling);
		const char *value = string_trim(properties_get(&values, spelling, ""));

		check_interrupts();
		if (!option)
			note_unknown_option(&layer, spelling, value);
		if (!option || !(option->places & IN_REPLY))
			continue;

		const char *key = known_option_key(option, spelling);

		if (value[0] != '\0')
			properties_set(&layer, key, known_option_read(option, spelling, value));
		else if (!has_value(&layer, key))
			properties_set(&layer, key, "");
	}
	return layer;
}

static void
keep_own_endpoints(const Properties *own, Properties *layer)
{
	for (int i = 0; i < COUNT_OF(stores); i++)
	{
		if (has_value(own, stores[i].endpoint) && !has_value(layer, stores[i].keys[0]))
			properties_set(layer, stores[i].endpoint, NULL);
	}
}

static void
override_options(Properties *options, const Properties *layer)
{
	for (int i = 0; i < COUNT_OF(stores); i++)
	{
		for (int j = 0; j < COUNT_OF(stores[i].keys) && has_value(layer, stores[i].keys[0]); j++)
			properties_set(options, stores[i].keys[j], NULL);
	}
	for (int i = 0; i < layer->count; i++)
	{
		const Property *setting = &layer->items[i];

		properties_set(options, setting->key, setting->value[0] != '\0' ? setting->value : NULL);
	}
}

Properties
rest_options_merge(const Properties *own, const Json *handshake)
{
	Properties defaults = read_layer(handshake, "defaults");
	Properties overrides = read_layer(handshake, "overrides");
	Properties ours = properties_copy(own);
	Properties merged = {0};

	keep_own_endpoints(own, &overrides);
	override_options(&merged, &defaults);
	encryption_inherit(&ours, &merged);
	override_options(&merged, &ours);
	encryption_inherit(&overrides, &merged);
	override_options(&merged, &overrides);
	return merged;
}

Properties
rest_options_of_token(const Properties *own, const Json *token)
{
	Properties layer = read_layer(token, "token");
	Properties options = {0};

	keep_own_endpoints(own, &layer);
	override_options(&options, &layer);
	if (has_value(own, "dlf_oss_endpoint"))
		properties_set(&options, "fs_oss_endpoint", properties_get(own, "dlf_oss_endpoint", NULL));
	return options;
}

Properties
rest_table_defaults(const Json *handshake)
{
	static const char *const layers[] = {"defaults", "overrides"};
	Properties defaults = {0};

	for (int i = 0; i < COUNT_OF(layers); i++)
	{
		StringList keys = json_keys(json_member(handshake, layers[i]));
		Properties values = json_get_properties(handshake, layers[i]);

		for (int j = 0; j < keys.count; j++)
		{
			const char *name = string_after(keys.items[j], "table-default.");

			check_interrupts();
			if (name)
				properties_set(&defaults, name, properties_get(&values, keys.items[j], NULL));
		}
	}
	return defaults;
}
