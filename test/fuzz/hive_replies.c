/*
 * hive_replies.c
 *	  The fuzz target for what a Hive metastore sends.
 */
#include "base/cursor.h"
#include "catalog/hive/hive_table.h"
#include "fuzz.h"

static void
take(void *cursor, uint8_t *target, size_t length)
{
	Bytes bytes = cursor_take(cursor, length);

	if (length > 0)
		memcpy(target, bytes.data, length);
}

static void
read_table(Thrift *table)
{
	Properties none = {0};

	if (!hive_table_is_paimon(table))
		return;
	touch_bytes(bytes_of_string(hive_table_entry(table).location));
	hive_table_set_name(table, hive_table_name(table));

	Field column = {0, "id", type_scalar(TYPE_INT), NULL, NULL};

	hive_table_update(table, &none, &none, &(TableSchema){.row_type = type_row(&column, 1)});
}

void
fuzz_thrift(Bytes input)
{
	ByteCursor cursor = cursor_over(input);
	ThriftMessage message = thrift_read_message(take, &cursor);
	Bytes again = thrift_format_message(message);
	int id;

	/* A table that is altered is sent back, so nothing may be lost.  Byte 2 has no meaning. */
	promise(again.length == input.length - cursor_remaining(&cursor));
	promise(memcmp(again.data + 3, input.data + 3, again.length - 3) == 0);

	Thrift *value = thrift_first_member(message.body, &id);

	if (string_equal(message.method, "get_all_tables"))
		thrift_as_strings(value);
	else if (string_equal(message.method, "lock"))
		thrift_get_integer(value, 1, 0);
	else if (string_equal(message.method, "get_table_req"))
		read_table(thrift_member(value, 1));
	else
		read_table(thrift_item(thrift_member(value, 1), choose(2)));
	thrift_format_message(message);
}
