/*
 * unpacker.c
 *	  A reader of libarchive's, made fit for the server.
 *
 * An error must not unwind through the library, so the callback keeps it, and it
 * is raised once the library has returned.
 */
#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "base/calendar.h"
#include "base/deferred_error.h"
#include "base/error.h"
#include "base/memory.h"
#include "catalog/archive/unpacker.h"

/* The library decodes this much between two checks for interrupts. */
#define STEP_BYTES MIB

struct Unpacker
{
	struct archive *reader;
	locale_t c_locale;
	ByteSource source;
	const char *uri;
	Bytes piece;
	DeferredError *error; /* from the source */
};

static void
release_unpacker(void *arg)
{
	Unpacker *unpacker = arg;

	archive_read_free(unpacker->reader);
	if (unpacker->c_locale)
		freelocale(unpacker->c_locale);
}

static void
fetch_piece(void *arg)
{
	Unpacker *unpacker = arg;

	check_interrupts();
	unpacker->piece = unpacker->source.next(unpacker->source.arg);
}

static la_ssize_t
supply_input(struct archive *reader, void *arg, const void **data)
{
	Unpacker *unpacker = arg;

	if (!unpacker->error)
		unpacker->error = error_defer(fetch_piece, unpacker);
	if (unpacker->error)
		return ARCHIVE_FATAL;
	*data = unpacker->piece.data;
	return (la_ssize_t) unpacker->piece.length;
}

/* To follow each call that may have read input. */
static void
check_call(const Unpacker *unpacker, bool succeeded)
{
	if (unpacker->error)
		deferred_error_raise(unpacker->error);
	if (succeeded)
		return;

	const char *reason = archive_error_string(unpacker->reader);

	fail_with(FAIL_DAMAGED,
			  reason ? string_format("libarchive says: %s.", string_trim(reason)) : NULL, NULL,
			  "file \"%s\" is damaged, or is no zip or tar file", unpacker->uri);
}

static void
enable_codecs(struct archive *reader)
{
	static int (*const codecs[])(struct archive *) = {archive_read_support_filter_bzip2,
													  archive_read_support_filter_zstd,
													  archive_read_support_filter_lz4};

	/* A library that was built without one would run a program in its place. */
	for (int i = 0; i < COUNT_OF(codecs); i++)
	{
		if (codecs[i](reader) != ARCHIVE_OK)
			fail(FAIL_UNSUPPORTED, "libarchive was built without bzip2, zstd or lz4");
	}
	archive_read_support_format_raw(reader);
}

Unpacker *
unpacker_open(Packing packing, ByteSource source, const char *uri)
{
	Unpacker *unpacker = mem_new(Unpacker);

	arena_on_release(release_unpacker, unpacker);
	*unpacker =
		(Unpacker){archive_read_new(), newlocale(LC_ALL_MASK, "C", NULL), source, .uri = uri};
	if (!unpacker->reader || !unpacker->c_locale)
		fail(FAIL_LIMIT, "out of memory for reading archive \"%s\"", uri);
	if (packing == PACKED_AS_TAR)
		archive_read_support_format_tar(unpacker->reader);
	else if (packing == PACKED_AS_ZIP)
		archive_read_support_format_zip_streamable(unpacker->reader);
	else
		enable_codecs(unpacker->reader);
	check_call(unpacker, archive_read_open(unpacker->reader, unpacker, NULL, supply_input, NULL) ==
							 ARCHIVE_OK);

	/* The library would undo one layer after another, each with a window of its own. */
	if (archive_filter_count(unpacker->reader) > 2)
		fail(FAIL_UNSUPPORTED, "archive \"%s\" is compressed more than once", uri);
	return unpacker;
}

static MemberKind
kind_of(struct archive_entry *entry)
{
	if (archive_entry_filetype(entry) == AE_IFDIR)
		return MEMBER_DIRECTORY;
	return archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry)
			   ? MEMBER_FILE
			   : MEMBER_OTHER;
}

bool
unpacker_next(Unpacker *unpacker, ArchiveMember *member)
{
	/* In any other locale the library would recode names.  In this one it warns, and keeps them. */
	locale_t locale = uselocale(unpacker->c_locale);
	struct archive_entry *entry;
	int status = archive_read_next_header(unpacker->reader, &entry);
	bool has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
	const char *name = has_entry ? archive_entry_pathname(entry) : NULL;

	uselocale(locale);
	check_call(unpacker, has_entry ? archive_entry_size(entry) >= 0 : status == ARCHIVE_EOF);
	if (!has_entry)
		return false;
	*member = (ArchiveMember){member_name_as_text(bytes_of_string(name ? name : "")),
							  kind_of(entry), archive_entry_size(entry), 0};
	if (__builtin_mul_overflow(archive_entry_mtime(entry), MILLIS_PER_SECOND,
							   &member->modified_millis))
		member->modified_millis = 0;
	return true;
}

size_t
unpacker_read(Unpacker *unpacker, uint8_t *target, size_t length)
{
	check_interrupts();

	la_ssize_t count =
		archive_read_data(unpacker->reader, target, LESSER(length, (size_t) STEP_BYTES));

	check_call(unpacker, count >= 0);
	return count;
}

void
unpacker_read_member(Unpacker *unpacker, const ArchiveMember *member, uint8_t *target)
{
	size_t left = member->size;
	bool was_at_end = false;
	uint8_t excess;

	/* The library reports the end of a sparse member's data, and only then gives its last hole. */
	while (left > 0)
	{
		size_t count = unpacker_read(unpacker, target, left);

		if (count == 0 && was_at_end)
			break;
		was_at_end = count == 0;
		target += count;
		left -= count;
	}
	require_intact(left == 0 && unpacker_read(unpacker, &excess, 1) == 0,
				   "member \"%s\" of archive \"%s\" does not have the size that it declares",
				   member->name, unpacker->uri);
}
