/*
 * remote_file.c
 *	  A file that is read by ranged GET requests.
 *
 * The file keeps pieces of itself, each the reply to one request, in order and
 * without overlap.  A read copies from the pieces it crosses, waiting for those
 * still on their way and fetching what none covers.
 */
#include "io/http/remote_file.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/error.h"
#include "base/text.h"

#define PROBE_BYTES (64 * KIB)

/* Reading through a gap of this size costs less than a round trip. */
#define MAX_GAP_BYTES (128 * KIB)

/* Longer ranges are split, so that they come in parallel and a retry repeats little. */
#define MAX_PIECE_BYTES (8 * MIB)

/* The most that is held for reads that no prefetch announced. */
#define MAX_UNANNOUNCED_BYTES (4 * MAX_PIECE_BYTES)

typedef struct Piece
{
	int64_t start;
	int64_t end;
	bool is_announced; /* kept until it is discarded, and not just until the next miss */
	Arena *arena;
	const HttpRequest *request;
	HttpCall *call;
	const uint8_t *data; /* NULL until the reply has been checked */
} Piece;

typedef struct RemoteFile
{
	InputFile file;
	const Location *location;
	const RemoteOps *ops;
	Arena *arena;
	Piece *pieces;
	int count;
	const char *etag;	   /* of the first reply that had one */
	ByteRange last_missed; /* what the last miss fetched */
} RemoteFile;

/* The position of the first piece that ends after the offset. */
static int
find_piece(const RemoteFile *remote, int64_t offset)
{
	int low = 0;
	int high = remote->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (remote->pieces[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
insert_piece(RemoteFile *remote, int position, Piece piece)
{
	Arena *outer = arena_switch(remote->arena);

	(void) array_push(remote->pieces, remote->count);
	arena_switch(outer);
	memmove(&remote->pieces[position + 1], &remote->pieces[position],
			(remote->count - 1 - position) * sizeof(Piece));
	remote->pieces[position] = piece;
}

static Piece
request_piece(const RemoteFile *remote, int64_t start, int64_t end)
{
	Arena *outer = arena_switch(remote->arena);
	Piece piece = {start, end, .arena = arena_create("paimon_fdw remote range")};

	arena_switch(piece.arena);

	HttpRequest *request = remote->ops->get(remote->location);

	request->range_offset = start;
	request->range_length = end - start;
	piece.request = request;
	piece.call = http_start(request);
	arena_switch(outer);
	return piece;
}

/* Requests whatever part of the span no piece covers yet. */
static void
request_missing_pieces(RemoteFile *remote, int64_t start, int64_t end, bool is_announced)
{
	for (int i = find_piece(remote, start); start < end; start = remote->pieces[i++].end)
	{
		int64_t hole_end = i < remote->count ? LESSER(remote->pieces[i].start, end) : end;

		check_interrupts();
		if (start < hole_end)
			insert_piece(
				remote, i,
				request_piece(remote, start, start + LESSER(hole_end - start, MAX_PIECE_BYTES)));
		remote->pieces[i].is_announced |= is_announced;
	}
}

static void
drop_pieces(RemoteFile *remote, int64_t ending_by, bool spare_announced)
{
	int kept = 0;

	for (int i = 0; i < remote->count; i++)
	{
		Piece piece = remote->pieces[i];

		if (piece.end > ending_by || (spare_announced && piece.is_announced))
			remote->pieces[kept++] = piece;
		else if (piece.arena)
			arena_delete(piece.arena);
	}
	remote->count = kept;
}

/* Pieces of two versions of a file must not be put together. */
static void
require_same_version(RemoteFile *remote, const HttpReply *reply)
{
	const char *etag = properties_get(&reply->headers, "etag", NULL);

	if (etag && remote->etag && !string_equal(etag, remote->etag))
		fail(FAIL_IO, "file \"%s\" was replaced while it was read", remote->file.uri);
	if (etag && !remote->etag)
	{
		Arena *outer = arena_switch(remote->arena);

		remote->etag = string_copy(etag);
		arena_switch(outer);
	}
}

static void
await_piece(RemoteFile *remote, Piece *piece)
{
	const HttpReply *reply = http_wait(piece->call);

	if (reply->status != 200 && reply->status != 206 && reply->status != 416)
		remote->ops->refuse(piece->request, reply);
	require_same_version(remote, reply);
	if (reply->total_size >= 0)
		require_expected_size(remote->location, remote->file.size, reply->total_size);
	require_intact(reply->status != 416 &&
					   (int64_t) reply->body.length == piece->end - piece->start,
				   "file \"%s\" is shorter than the %" PRId64 " bytes that it should have",
				   remote->file.uri, remote->file.size);
	piece->data = reply->body.data;
}

/* Fetches what a read lacks.  While reads are sequential, the read-ahead grows each time. */
static void
fetch_missed(RemoteFile *remote, ByteRange range)
{
	ByteRange last = remote->last_missed;
	int64_t length = LESSER(range.length, MAX_UNANNOUNCED_BYTES);

	if (range.offset == last.offset + last.length)
		length = GREATER(length, LESSER(last.length * 2, MAX_PIECE_BYTES));
	length = LESSER(length, remote->file.size - range.offset);

	drop_pieces(remote, INT64_MAX, true);
	request_missing_pieces(remote, range.offset, range.offset + length, false);
	remote->last_missed = (ByteRange){range.offset, length};
}

static void
read_range(InputFile *file, ByteRange range, uint8_t *target)
{
	RemoteFile *remote = (RemoteFile *) file;

	while (range.length > 0)
	{
		int position = find_piece(remote, range.offset);

		if (position == remote->count || remote->pieces[position].start > range.offset)
		{
			fetch_missed(remote, range);
			continue;
		}

		Piece *piece = &remote->pieces[position];
		int64_t length = LESSER(range.length, piece->end - range.offset);

		if (piece->data == NULL)
			await_piece(remote, piece);
		memcpy(target, piece->data + (range.offset - piece->start), length);
		target += length;
		range = (ByteRange){range.offset + length, range.length - length};
	}
	http_advance();
}

static int
compare_offsets(const void *a, const void *b)
{
	return THREE_WAY(((const ByteRange *) a)->offset, ((const ByteRange *) b)->offset);
}

static void
prefetch_ranges(InputFile *file, const ByteRange *ranges, int count)
{
	ByteRange *sorted = mem_copy(ranges, count * sizeof(ByteRange));

	qsort(sorted, count, sizeof(ByteRange), compare_offsets);
	for (int i = 0; i < count;)
	{
		int64_t start = sorted[i].offset;
		int64_t end = start;

		for (; i < count && sorted[i].offset - end <= MAX_GAP_BYTES; i++)
			end = GREATER(end, sorted[i].offset + sorted[i].length);
		request_missing_pieces((RemoteFile *) file, start, end, true);
	}
	mem_free(sorted);
	http_advance();
}

static void
discard_before(InputFile *file, int64_t before)
{
	drop_pieces((RemoteFile *) file, before, false);
}

InputFile *
remote_file_open(const Location *location, const RemoteOps *ops, int64_t size)
{
	static const InputFileOps input_ops = {read_range, prefetch_ranges, discard_before};
	RemoteFile *remote = mem_new(RemoteFile);

	remote->file = (InputFile){&input_ops, location->text, size};
	remote->location = location;
	remote->ops = ops;
	remote->arena = arena_current();
	return &remote->file;
}

HttpRequest *
remote_probe(const Location *location, const RemoteOps *ops)
{
	HttpRequest *request = ops->get(location);

	request->range_length = PROBE_BYTES;
	return request;
}

/* For a server that streams a file without telling its size. */
static InputFile *
load_whole(const Location *location, const RemoteOps *ops)
{
	HttpRequest *request = ops->get(location);
	HttpReply *reply = http_perform(request);

	if (reply->status != 200)
		ops->refuse(request, reply);
	return file_of_bytes(location->text, reply->body);
}

InputFile *
remote_file_from_probe(const Location *location, const RemoteOps *ops, const HttpRequest *probe,
					   const HttpReply *reply)
{
	/* Only an empty file has no byte 0. */
	if (reply->status == 416)
		return remote_file_open(location, ops, 0);
	if (reply->status != 200 && reply->status != 206)
		ops->refuse(probe, reply);
	if (reply->total_size < 0)
		return load_whole(location, ops);

	RemoteFile *remote = (RemoteFile *) remote_file_open(location, ops, reply->total_size);
	int64_t length = (int64_t) reply->body.length;

	require_same_version(remote, reply);
	if (length > 0)
		insert_piece(remote, 0, (Piece){0, length, .data = reply->body.data});
	remote->last_missed = (ByteRange){0, length};
	return &remote->file;
}
