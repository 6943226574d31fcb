/*
 * listagg.c
 *	  The aggregate function listagg, which joins strings.
 */
#define _GNU_SOURCE 1 /* for memmem() */

#include "base/buffer.h"
#include "base/hash_map.h"
#include "base/memory.h"
#include "table/merge/engine/field_aggregator.h"
#include "vector/value_text.h"

typedef struct ListSettings
{
	Bytes delimiter;
	bool is_distinct;
} ListSettings;

static void
configure(FieldAggregator *aggregator)
{
	ListSettings *settings = mem_new(ListSettings);

	settings->delimiter =
		bytes_of_string(field_aggregator_option(aggregator, "list-agg-delimiter", ","));
	settings->is_distinct = field_aggregator_flag(aggregator, "distinct");
	aggregator->settings = settings;
}

/* Cuts the first token off the text.  Java splits at spaces when the delimiter is empty. */
static Bytes
take_token(Bytes *text, Bytes delimiter)
{
	if (delimiter.length == 0)
		delimiter = bytes_of_string(" ");

	const uint8_t *found = memmem(text->data, text->length, delimiter.data, delimiter.length);
	Bytes token = found ? bytes_of(text->data, found - text->data) : *text;
	size_t taken = token.length + (found ? delimiter.length : 0);

	check_interrupts();
	*text = bytes_of(text->data + taken, text->length - taken);
	return token;
}

static void
append_new_tokens(ByteBuffer *list, Bytes input, Bytes delimiter)
{
	HashMap *seen = hash_map_create();

	for (Bytes rest = buffer_bytes(list); rest.length > 0;)
		*hash_map_slot(seen, take_token(&rest, delimiter)) = list;
	while (input.length > 0)
	{
		Bytes token = take_token(&input, delimiter);
		void **mark = hash_map_slot(seen, token);

		if (*mark || java_text_is_blank(token))
			continue;
		*mark = list;
		buffer_append(list, delimiter);
		buffer_append(list, token);
	}
}

static Value
join(FieldAggregator *aggregator, Value accumulator, Value input)
{
	const ListSettings *settings = aggregator->settings;

	if (input.is_null || java_text_is_blank(input.bytes))
		return accumulator;
	if (accumulator.is_null || java_text_is_blank(accumulator.bytes))
		return input;

	ByteBuffer list =
		buffer_create(accumulator.bytes.length + settings->delimiter.length + input.bytes.length);

	buffer_append(&list, accumulator.bytes);
	if (settings->is_distinct)
		append_new_tokens(&list, input.bytes, settings->delimiter);
	else
	{
		buffer_append(&list, settings->delimiter);
		buffer_append(&list, input.bytes);
	}
	return value_of_bytes(buffer_bytes(&list));
}

const FieldFunction listagg_function = {
	.name = "listagg",
	.accepts = type_is_string,
	.configure = configure,
	.add = join,
	.sees_nulls = true,
	.allocates = true,
};
