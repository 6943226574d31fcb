/*
 * format.c
 *	  Choosing the format of a file.
 */
#include "format/format.h"

#include "base/error.h"
#include "base/text.h"
#include "format/blob.h"

#define MAGIC_LENGTH 3

typedef struct KnownFormat
{
	const FileFormat *format;
	const char *magic; /* how its files start; NULL if they have no mark there */
} KnownFormat;

static const KnownFormat known_formats[] = {
	{&avro_format, "Obj"},
	{&orc_format, "ORC"},
	{&parquet_format, "PAR"},
	{&blob_format, NULL},
};

const FileFormat *
format_for_name(const char *file_name)
{
	const char *dot = strrchr(file_name, '.');
	const char *extension = dot ? dot + 1 : "";

	for (int i = 0; i < COUNT_OF(known_formats); i++)
	{
		if (string_equal_any_case(extension, known_formats[i].format->name))
			return known_formats[i].format;
	}
	fail_with(FAIL_UNSUPPORTED, string_format("The table has the file \"%s\".", file_name), NULL,
			  "file format \"%s\" is not supported", extension);
}

const FileFormat *
format_for_contents(InputFile *file)
{
	uint8_t start[MAGIC_LENGTH];

	/* Most manifests are Avro, and this takes in the whole of a small file of any format. */
	avro_format.prefetch(file);
	file_read_into(file, 0, MAGIC_LENGTH, start);
	for (int i = 0; i < COUNT_OF(known_formats); i++)
	{
		const KnownFormat *known = &known_formats[i];

		if (known->magic && memcmp(start, known->magic, MAGIC_LENGTH) == 0)
			return known->format;
	}
	fail(FAIL_DAMAGED, "file \"%s\" is not an Avro, ORC or Parquet file", file->uri);
}
