/*
 * fuzz.c
 *	  The entry points for libFuzzer.  FUZZ_TARGET in the environment picks a target.
 */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/codec.h"
#include "format/variant.h"
#include "runtime.h"

/* A small input may rightly stand for much data, so work on it is cut off at these. */
#define MAX_INTERRUPT_CHECKS 100000
#define MAX_HELD_BYTES (128 * MIB)

static const struct
{
	const char *name;
	void (*run)(Bytes input);
} targets[] = {
	{"archive", fuzz_archive},
	{"avro", fuzz_avro},
	{"binary_row", fuzz_binary_row},
	{"bitmap", fuzz_bitmap},
	{"blob", fuzz_blob},
	{"blob_descriptor", fuzz_blob_descriptor},
	{"cast", fuzz_cast},
	{"codec", fuzz_codec},
	{"deletion_vector", fuzz_deletion_vector},
	{"file_index", fuzz_file_index},
	{"iceberg_manifest", fuzz_iceberg_manifest},
	{"iceberg_metadata", fuzz_iceberg_metadata},
	{"manifest", fuzz_manifest},
	{"orc", fuzz_orc},
	{"parquet", fuzz_parquet},
	{"partition", fuzz_partition},
	{"schema", fuzz_schema},
	{"snapshot", fuzz_snapshot},
	{"text", fuzz_text},
	{"thrift", fuzz_thrift},
	{"uri", fuzz_uri},
	{"variant", fuzz_variant},
	{"xml", fuzz_xml},
};

static void (*target)(Bytes input) = NULL;
static uint64_t choice_state;
static int interrupt_checks;
static volatile uint8_t touched;

void
promise_broken(const char *condition)
{
	fprintf(stderr, "broken promise: %s\n", condition);
	abort();
}

int
choose(int count)
{
	choice_state = choice_state * UINT64_C(6364136223846793005) + 1;
	return (int) ((choice_state >> 33) % count);
}

/* The sanitizer checks all that memchr() passes over, faster than it would a loop of ours. */
void
touch_bytes(Bytes bytes)
{
	for (size_t done = 0; done < bytes.length;)
	{
		const uint8_t *found = memchr(bytes.data + done, 0xA5, bytes.length - done);

		done = found ? (size_t) (found + 1 - bytes.data) : bytes.length;
		touched = found != NULL;
		check_interrupts();
	}
}

static void
touch_variant_part(void *arg, VariantEvent event, const DataType *type, Value value)
{
	if (type)
		touch_value(type, value);
}

void
touch_variant(Bytes value, Bytes metadata)
{
	variant_walk(value, metadata, touch_variant_part, NULL);
}

void
touch_value(const DataType *type, Value value)
{
	check_interrupts();
	if (value.is_null)
		return;
	if (type->storage == STORAGE_BYTES)
		touch_bytes(value.bytes);
	if (type->kind == TYPE_BOOLEAN)
		promise(value.integer == 0 || value.integer == 1);
	for (int i = 0; type_is_nested(type) && i < value.count; i++)
		touch_value(type->storage == STORAGE_LIST ? type->element : type->fields[i].type,
					value.items[i]);
	if (type->kind == TYPE_VARIANT && !value.items[0].is_null && !value.items[1].is_null)
		touch_variant(value.items[0].bytes, value.items[1].bytes);
}

const Predicate *
choose_condition(const DataType *row_type, int column, Value literal)
{
	Predicate *leaf = mem_new(Predicate);
	int nkinds = literal.is_null ? 2 : PREDICATE_NOT_IN - PREDICATE_IS_NULL + 1;

	leaf->kind = !literal.is_null && choose(2) ? PREDICATE_IN : PREDICATE_IS_NULL + choose(nkinds);
	leaf->column = column;
	leaf->type = row_type->fields[column].type;
	leaf->literals = mem_copy(&literal, sizeof(literal));
	leaf->nliterals = leaf->kind > PREDICATE_IS_NOT_NULL;
	return leaf;
}

static void
count_interrupt_check(void)
{
	if (++interrupt_checks > MAX_INTERRUPT_CHECKS)
		fail(FAIL_LIMIT, "cancelled");
}

static void
run_target(void *input)
{
	target(*(Bytes *) input);
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	for (int i = 0; i < COUNT_OF(targets); i++)
	{
		if (string_equal(getenv("FUZZ_TARGET"), targets[i].name))
			target = targets[i].run;
	}
	if (!target)
		fail(FAIL_BAD_ARGUMENT, "FUZZ_TARGET must name a target");
	runtime_interrupt_hook = count_interrupt_check;
	runtime_byte_limit = MAX_HELD_BYTES;
	return 0;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Bytes input = bytes_of(data, size);
	Arena *arena = arena_create("fuzz");
	Arena *outer = arena_switch(arena);
	Failure failure;

	choice_state = crc32_update(0, input);
	interrupt_checks = 0;
	failure_catch(run_target, &input, &failure);
	arena_switch(outer);
	arena_delete(arena);
	return 0;
}
