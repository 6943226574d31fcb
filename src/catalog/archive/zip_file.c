/*
 * zip_file.c
 *	  Zip and jar files.
 *
 * libarchive visits the header of every member on its way to one, which in a
 * bucket is a request each.  So we read the central directory, and hand the
 * library only the member that is wanted.
 */
#include <zlib.h>

#include "base/calendar.h"
#include "base/cursor.h"
#include "base/memory.h"
#include "catalog/archive/unpacker.h"

#define END_MAGIC "PK\5\6"
#define END_BYTES 22
#define MAX_COMMENT_BYTES 0xffff
#define LOCATOR_MAGIC "PK\6\7"
#define LOCATOR_BYTES 20
#define END64_MAGIC "PK\6\6"
#define END64_BYTES 56
#define RECORD_MAGIC "PK\1\2"
#define RECORD_BYTES 46

/* In a field of 32 bits: the value is in the zip64 extra field. */
#define SEE_ZIP64 UINT32_MAX
#define EXTRA_ZIP64 0x0001
#define EXTRA_UNIX_TIME 0x5455

#define FLAG_ENCRYPTED 1
#define SYSTEM_UNIX 3
#define UNIX_TYPE_LINK 0xa

/* Enough for the local header and the data descriptor of nearly any member. */
#define MEMBER_OVERHEAD_BYTES (4 * KIB)

typedef struct ZipFile
{
	Archive base;
	InputFile *file;
	int64_t start; /* of the zip, after whatever was put before it */
	int64_t directory_start;
	ByteCursor directory;

	/* Of the member in hand. */
	uint64_t flags;
	uint64_t method;
	uint64_t crc;
	int64_t position; /* of what is to be read next */
	int64_t likely_end;
	uint8_t *block;
} ZipFile;

static uint64_t
number_at(const uint8_t *data, int offset, int width)
{
	uint64_t value = 0;

	memcpy(&value, data + offset, width);
	return value;
}

static bool
has_magic(const uint8_t *data, const char *magic)
{
	return memcmp(data, magic, 4) == 0;
}

/* It has no zone, and is taken as UTC. */
static int64_t
millis_of_dos_time(uint64_t stamp)
{
	int date = (int) (stamp >> 16);
	CivilDate day = {1980 + (date >> 9), date >> 5 & 15, date & 31};
	int64_t second =
		(int64_t) ((stamp >> 11 & 31) * 3600 + (stamp >> 5 & 63) * 60 + (stamp & 31) * 2);

	if (!civil_is_valid(day))
		return 0;
	return civil_to_days(day) * MILLIS_PER_DAY + second * MILLIS_PER_SECOND;
}

/* The fields that a zip64 extra field may stand in for, in its order. */
typedef enum WideField
{
	WIDE_SIZE,
	WIDE_STORED_SIZE,
	WIDE_OFFSET,
	WIDE_FIELDS
} WideField;

static void
read_extra_fields(Bytes extra, uint64_t *wide, ArchiveMember *member)
{
	ByteCursor fields = cursor_over(extra);

	while (cursor_remaining(&fields) >= 4)
	{
		const uint8_t *header = cursor_take(&fields, 4).data;
		uint64_t id = number_at(header, 0, 2);
		Bytes value = cursor_take(&fields, number_at(header, 2, 2));
		ByteCursor numbers = cursor_over(value);

		for (int i = 0; id == EXTRA_ZIP64 && i < WIDE_FIELDS; i++)
		{
			if (wide[i] == SEE_ZIP64)
				wide[i] = number_at(cursor_take(&numbers, 8).data, 0, 8);
		}
		if (id == EXTRA_UNIX_TIME && value.length >= 5 && (value.data[0] & 1))
			member->modified_millis = (int64_t) number_at(value.data, 1, 4) * MILLIS_PER_SECOND;
	}
}

static bool
zip_next(Archive *archive, ArchiveMember *member)
{
	ZipFile *zip = (ZipFile *) archive;
	uint64_t room = zip->directory_start - zip->start;

	if (cursor_remaining(&zip->directory) == 0)
		return false;

	const uint8_t *record = cursor_take(&zip->directory, RECORD_BYTES).data;

	require_intact(has_magic(record, RECORD_MAGIC),
				   "the central directory of zip file \"%s\" is damaged", zip->file->uri);

	uint64_t wide[] = {number_at(record, 24, 4), number_at(record, 20, 4),
					   number_at(record, 42, 4)};
	bool is_link = record[5] == SYSTEM_UNIX && record[41] >> 4 == UNIX_TYPE_LINK;

	member->name = member_name_as_text(cursor_take(&zip->directory, number_at(record, 28, 2)));
	member->modified_millis = millis_of_dos_time(number_at(record, 12, 4));
	read_extra_fields(cursor_take(&zip->directory, number_at(record, 30, 2)), wide, member);
	cursor_take(&zip->directory, number_at(record, 32, 2)); /* the comment */
	require_intact(wide[WIDE_SIZE] <= INT64_MAX && wide[WIDE_OFFSET] < room &&
					   wide[WIDE_STORED_SIZE] <= room - wide[WIDE_OFFSET],
				   "member \"%s\" lies outside zip file \"%s\"", member->name, zip->file->uri);
	member->size = (int64_t) wide[WIDE_SIZE];
	member->kind = string_ends_with(member->name, "/") ? MEMBER_DIRECTORY
				   : is_link						   ? MEMBER_OTHER
													   : MEMBER_FILE;
	zip->flags = number_at(record, 8, 2);
	zip->method = number_at(record, 10, 2);
	zip->crc = number_at(record, 16, 4);
	zip->position = zip->start + (int64_t) wide[WIDE_OFFSET];
	zip->likely_end = zip->position + (int64_t) wide[WIDE_STORED_SIZE] + MEMBER_OVERHEAD_BYTES;
	return true;
}

static Bytes
next_block(void *arg)
{
	ZipFile *zip = arg;
	int64_t wanted = GREATER(zip->likely_end - zip->position, MEMBER_OVERHEAD_BYTES);
	int64_t length = LESSER(LESSER(wanted, STREAM_BLOCK_BYTES), zip->file->size - zip->position);

	file_read_into(zip->file, zip->position, length, zip->block);
	zip->position += length;
	return bytes_of(zip->block, length);
}

/*
 * Stored, deflate, bzip2, LZMA, zstd and xz.  The library reserves whatever dictionary
 * a member declares, but touches no more of it than the member's size.
 */
static bool
is_known_method(uint64_t method)
{
	return method == 0 || method == 8 || method == 12 || method == 14 || method == 93 ||
		   method == 95;
}

static void
zip_read(Archive *archive, const ArchiveMember *member, uint8_t *target)
{
	ZipFile *zip = (ZipFile *) archive;
	const char *uri = zip->file->uri;
	ArchiveMember local;

	if (zip->flags & FLAG_ENCRYPTED)
		fail(FAIL_UNSUPPORTED, "member \"%s\" is encrypted", member->name);
	if (!is_known_method(zip->method))
		fail(FAIL_UNSUPPORTED, "compression method %d of member \"%s\" is not supported",
			 (int) zip->method, member->name);

	/* The library fails on an empty member of some methods. */
	if (member->size == 0 && zip->crc == 0)
		return;
	zip->block = mem_alloc(STREAM_BLOCK_BYTES);

	Unpacker *unpacker = unpacker_open(PACKED_AS_ZIP, (ByteSource){next_block, zip, NULL}, uri);

	require_intact(unpacker_next(unpacker, &local), "zip file \"%s\" lacks member \"%s\"", uri,
				   member->name);
	unpacker_read_member(unpacker, member, target);
	require_intact(crc32_z(0, target, member->size) == zip->crc,
				   "member \"%s\" of zip file \"%s\" does not match its checksum", member->name,
				   uri);
}

/* Where the end record is in the file's tail; -1 if nowhere.  A comment follows it. */
static int64_t
find_end_record(Bytes tail)
{
	for (int64_t at = (int64_t) tail.length - END_BYTES; at >= 0; at--)
	{
		if (has_magic(tail.data + at, END_MAGIC) &&
			at + END_BYTES + number_at(tail.data + at, 20, 2) <= tail.length)
			return at;
	}
	return -1;
}

Archive *
zip_file_open(InputFile *file)
{
	int64_t tail_size =
		LESSER(file->size, END64_BYTES + LOCATOR_BYTES + END_BYTES + MAX_COMMENT_BYTES);
	Bytes tail = file_read(file, file->size - tail_size, tail_size);
	int64_t at = find_end_record(tail);

	if (at < 0)
		return NULL;

	uint64_t size = number_at(tail.data + at, 12, 4);
	uint64_t offset = number_at(tail.data + at, 16, 4);

	if (at >= END64_BYTES + LOCATOR_BYTES &&
		has_magic(tail.data + at - LOCATOR_BYTES, LOCATOR_MAGIC) &&
		has_magic(tail.data + at - LOCATOR_BYTES - END64_BYTES, END64_MAGIC))
	{
		at -= LOCATOR_BYTES + END64_BYTES;
		size = number_at(tail.data + at, 40, 8);
		offset = number_at(tail.data + at, 48, 8);
	}

	/* The directory ends where the end records start. */
	uint64_t end = file->size - tail_size + at;
	ZipFile *zip = mem_new(ZipFile);

	require_intact(size <= end && offset <= end - size,
				   "the central directory of zip file \"%s\" lies outside it", file->uri);
	check_metadata_size((int64_t) size, "a zip file's central directory");
	zip->base = (Archive){zip_next, zip_read};
	zip->file = file;
	zip->directory_start = (int64_t) (end - size);
	zip->start = zip->directory_start - (int64_t) offset;
	zip->directory = cursor_over(file_read(file, zip->directory_start, (int64_t) size));
	return &zip->base;
}
