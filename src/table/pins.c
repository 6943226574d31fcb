/*
 * pins.c
 *	  The snapshots that a statement or transaction has seen.
 *
 * A pin is kept as JSON text, which is also how it reaches other processes.
 */
#include "table/pins.h"

#include "base/memory.h"

struct PinSet
{
	Arena *arena;
	Properties pins;
};

PinSet *
pins_create(void)
{
	PinSet *pins = mem_new(PinSet);

	pins->arena = arena_current();
	return pins;
}

const Json *
pins_find_json(const PinSet *pins, const char *key)
{
	const char *text = properties_get(&pins->pins, key, NULL);

	return text ? json_parse(bytes_of_string(text)) : NULL;
}

void
pins_add_json(PinSet *pins, const char *key, const Json *pin)
{
	Arena *caller = arena_switch(pins->arena);

	properties_set(&pins->pins, string_copy(key), json_format(pin));
	arena_switch(caller);
}

const Pin *
pins_find(const PinSet *pins, const char *key)
{
	const Json *json = pins_find_json(pins, key);

	if (!json)
		return NULL;

	const Json *snapshot = json_member(json, "snapshot");
	TableSchema *schema =
		schema_from_catalog(json_require(json, "schema"), json_require_integer(json, "schemaId"));
	Pin *pin = mem_new(Pin);

	schema->options = json_get_properties(json, "options");
	pin->schema = schema;
	pin->snapshot = snapshot ? snapshot_from_json(snapshot) : NULL;
	return pin;
}

void
pins_add(PinSet *pins, const char *key, Pin pin)
{
	Json *json = json_new_object();

	json_put(json, "snapshot", pin.snapshot ? pin.snapshot->json : NULL);
	json_put(json, "schema", pin.schema->json);
	json_put(json, "schemaId", json_new_integer(pin.schema->id));
	json_put(json, "options", json_new_properties(&pin.schema->options));
	pins_add_json(pins, key, json);
}

const char *
pins_export(const PinSet *pins)
{
	Json *json = json_new_object();

	json_put(json, "pins", json_new_properties(&pins->pins));
	return json_format(json);
}

PinSet *
pins_import(const char *exported)
{
	PinSet *pins = pins_create();

	pins->pins = json_get_properties(json_parse(bytes_of_string(exported)), "pins");
	return pins;
}
