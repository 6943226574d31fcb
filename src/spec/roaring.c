/*
 * roaring.c
 *	  Roaring bitmaps in their portable serialised form.
 */
#include "spec/roaring.h"

#include "base/memory.h"

#define COOKIE_WITHOUT_RUNS 12346
#define COOKIE_WITH_RUNS 12347

/* With runs, a bitmap of fewer chunks than this has no table of offsets. */
#define FEWEST_CHUNKS_WITH_OFFSETS 4

#define MAX_ARRAY_VALUES 4096
#define BITSET_SIZE (ROARING_CHUNK_VALUES / 8)
#define RUN_SIZE 4

static void
check_runs(Bytes runs)
{
	uint32_t end = 0;

	for (size_t at = 0; at < runs.length; at += RUN_SIZE)
	{
		uint32_t start = load_le16(runs.data + at);

		require_intact(start >= end, "a bitmap's runs are out of order");
		end = start + load_le16(runs.data + at + 2) + 1;
	}
	require_intact(end <= ROARING_CHUNK_VALUES, "a bitmap's run is too long");
}

RoaringChunk
roaring_chunk_take(ByteCursor *cursor, ChunkForm form, int cardinality)
{
	RoaringChunk chunk = {.form = form, .cardinality = cardinality};

	if (form != CHUNK_RUNS)
		chunk.data = cursor_take(cursor, form == CHUNK_ARRAY ? cardinality * 2 : BITSET_SIZE);
	else
	{
		chunk.data = cursor_take(cursor, (uint64_t) cursor_le16(cursor) * RUN_SIZE);
		check_runs(chunk.data);
	}
	return chunk;
}

void
roaring_add_chunk(Roaring *bitmap, RoaringChunk chunk)
{
	require_intact(bitmap->count == 0 || bitmap->chunks[bitmap->count - 1].key < chunk.key,
				   "a bitmap's chunks are out of order");
	*array_push(bitmap->chunks, bitmap->count) = chunk;
}

void
roaring_read(Roaring *bitmap, ByteCursor *cursor, uint32_t upper_half)
{
	uint32_t cookie = cursor_le32(cursor);
	bool has_runs = (cookie & 0xffff) == COOKIE_WITH_RUNS;

	require_intact(has_runs || cookie == COOKIE_WITHOUT_RUNS, "not a Roaring bitmap");

	uint64_t count = has_runs ? (cookie >> 16) + 1 : cursor_le32(cursor);
	Bytes run_flags = cursor_take(cursor, has_runs ? (count + 7) / 8 : 0);
	ByteCursor headers = cursor_over(cursor_take(cursor, count * 4));

	if (!has_runs || count >= FEWEST_CHUNKS_WITH_OFFSETS)
		cursor_take(cursor, count * 4);
	for (uint64_t i = 0; i < count; i++)
	{
		uint64_t key = (uint64_t) upper_half << 16 | cursor_le16(&headers);
		int cardinality = cursor_le16(&headers) + 1;
		ChunkForm form = cardinality <= MAX_ARRAY_VALUES ? CHUNK_ARRAY : CHUNK_BITSET;
		bool is_runs = has_runs && (run_flags.data[i / 8] >> (i % 8) & 1);
		RoaringChunk chunk = roaring_chunk_take(cursor, is_runs ? CHUNK_RUNS : form, cardinality);

		check_interrupts_at(bitmap->count);
		chunk.key = key;
		roaring_add_chunk(bitmap, chunk);
	}
}

/* Where the chunk with that key is, or would be. */
static int
chunk_position(const Roaring *bitmap, uint64_t key)
{
	int low = 0;
	int high = bitmap->count;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (bitmap->chunks[middle].key < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const RoaringChunk *
roaring_find_chunk(const Roaring *bitmap, uint64_t key)
{
	int at = chunk_position(bitmap, key);

	return at < bitmap->count && bitmap->chunks[at].key == key ? &bitmap->chunks[at] : NULL;
}

/* How many of the chunk's entries, each of that size, begin with the value or a lesser one. */
static size_t
entries_up_to(const RoaringChunk *chunk, size_t size, uint16_t value)
{
	size_t low = 0;
	size_t high = chunk->data.length / size;

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (load_le16(chunk->data.data + middle * size) <= value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
chunk_contains(const RoaringChunk *chunk, uint16_t value)
{
	if (chunk->form == CHUNK_BITSET)
		return chunk->data.data[value / 8] >> (value % 8) & 1;

	size_t size = chunk->form == CHUNK_RUNS ? RUN_SIZE : 2;
	size_t count = entries_up_to(chunk, size, value);

	if (count == 0)
		return false;

	const uint8_t *entry = chunk->data.data + (count - 1) * size;

	return value <= load_le16(entry) + (chunk->form == CHUNK_RUNS ? load_le16(entry + 2) : 0);
}

bool
roaring_contains(const Roaring *bitmap, uint64_t value)
{
	const RoaringChunk *chunk = roaring_find_chunk(bitmap, value >> ROARING_CHUNK_BITS);

	return chunk && chunk_contains(chunk, (uint16_t) value);
}

int64_t
roaring_cardinality(const Roaring *bitmap)
{
	int64_t total = 0;

	for (int i = 0; i < bitmap->count; i++)
		total += bitmap->chunks[i].cardinality;
	return total;
}

static void
set_range(uint64_t *words, uint32_t first, uint32_t last)
{
	for (uint32_t word = first / 64; word <= last / 64; word++)
		words[word] |= (word == first / 64 ? UINT64_MAX << (first % 64) : UINT64_MAX) &
					   (word == last / 64 ? UINT64_MAX >> (63 - last % 64) : UINT64_MAX);
}

void
roaring_chunk_expand(const RoaringChunk *chunk, uint64_t *words)
{
	const uint8_t *data = chunk->data.data;

	switch (chunk->form)
	{
		case CHUNK_ARRAY:
			for (size_t at = 0; at < chunk->data.length; at += 2)
				words[load_le16(data + at) / 64] |= UINT64_C(1) << (load_le16(data + at) % 64);
			break;
		case CHUNK_BITSET:
			for (size_t word = 0; word < ROARING_CHUNK_WORDS; word++)
				words[word] |= load_le64(data + word * 8);
			break;
		case CHUNK_RUNS:
			for (size_t at = 0; at < chunk->data.length; at += RUN_SIZE)
				set_range(words, load_le16(data + at),
						  load_le16(data + at) + load_le16(data + at + 2));
			break;
	}
}

bool
roaring_intersects(const Roaring *a, const Roaring *b)
{
	for (int i = 0; i < a->count; i++)
	{
		const RoaringChunk *other = roaring_find_chunk(b, a->chunks[i].key);
		uint64_t words[2][ROARING_CHUNK_WORDS] = {0};

		check_interrupts();
		if (!other)
			continue;
		roaring_chunk_expand(&a->chunks[i], words[0]);
		roaring_chunk_expand(other, words[1]);
		for (int word = 0; word < ROARING_CHUNK_WORDS; word++)
		{
			if (words[0][word] & words[1][word])
				return true;
		}
	}
	return false;
}

/* The first position from that one on whose bit has that state, or the end of the chunk. */
static uint32_t
find_bit(const uint64_t *words, uint32_t from, bool is_set)
{
	for (; from < ROARING_CHUNK_VALUES; from = (from / 64 + 1) * 64)
	{
		uint64_t rest = (is_set ? words[from / 64] : ~words[from / 64]) >> (from % 64);

		if (rest != 0)
			return from + __builtin_ctzll(rest);
	}
	return ROARING_CHUNK_VALUES;
}

static RoaringChunk *
chunk_for_adding(Roaring *bitmap, uint64_t key)
{
	int at = chunk_position(bitmap, key);

	if (at == bitmap->count || bitmap->chunks[at].key != key)
	{
		(void) array_push(bitmap->chunks, bitmap->count);
		memmove(&bitmap->chunks[at + 1], &bitmap->chunks[at],
				(bitmap->count - 1 - at) * sizeof(RoaringChunk));
		bitmap->chunks[at] = (RoaringChunk){key, CHUNK_ARRAY, 0, bytes_of(mem_alloc(2), 0)};
	}
	return &bitmap->chunks[at];
}

static void
chunk_add(RoaringChunk *chunk, uint16_t value)
{
	uint8_t *data = (uint8_t *) chunk->data.data;

	if (chunk_contains(chunk, value))
		return;
	if (chunk->cardinality == MAX_ARRAY_VALUES)
	{
		uint64_t words[ROARING_CHUNK_WORDS] = {0};

		/* A full array is as large as a bitset. */
		roaring_chunk_expand(chunk, words);
		memcpy(data, words, BITSET_SIZE);
		chunk->form = CHUNK_BITSET;
	}
	if (chunk->form == CHUNK_BITSET)
		data[value / 8] |= 1 << (value % 8);
	else
	{
		size_t at = entries_up_to(chunk, 2, value) * 2;

		data = array_make_room(data, chunk->cardinality, 2);
		memmove(data + at + 2, data + at, chunk->data.length - at);
		store_le16(data + at, value);
		chunk->data = bytes_of(data, chunk->data.length + 2);
	}
	chunk->cardinality++;
}

void
roaring_add(Roaring *bitmap, uint64_t value)
{
	chunk_add(chunk_for_adding(bitmap, value >> ROARING_CHUNK_BITS), (uint16_t) value);
}

void
roaring_add_all(Roaring *bitmap, const Roaring *values)
{
	for (int i = 0; i < values->count; i++)
	{
		const RoaringChunk *from = &values->chunks[i];
		RoaringChunk *to = chunk_for_adding(bitmap, from->key);

		check_interrupts();
		for (size_t at = 0; from->form == CHUNK_ARRAY && at < from->data.length; at += 2)
			chunk_add(to, load_le16(from->data.data + at));
		for (uint32_t value = 0; from->form != CHUNK_ARRAY && value < ROARING_CHUNK_VALUES; value++)
		{
			if (chunk_contains(from, (uint16_t) value))
				chunk_add(to, (uint16_t) value);
		}
	}
}

static void
append_le16(ByteBuffer *buffer, uint32_t value)
{
	store_le16(buffer_extend(buffer, 2), (uint16_t) value);
}

static Bytes
encode_words(const uint64_t *words, ChunkForm form)
{
	if (form == CHUNK_BITSET)
		return bytes_copy(bytes_of(words, BITSET_SIZE));

	ByteBuffer data = {0};

	for (uint32_t start = find_bit(words, 0, true); start < ROARING_CHUNK_VALUES;)
	{
		uint32_t end = form == CHUNK_RUNS ? find_bit(words, start, false) : start + 1;

		append_le16(&data, start);
		if (form == CHUNK_RUNS)
			append_le16(&data, end - start - 1);
		start = find_bit(words, end, true);
	}
	return buffer_bytes(&data);
}

/* Java takes the smallest form, but lets runs stay runs where an array would save very little. */
static ChunkForm
choose_form(int cardinality, int runs, bool was_runs)
{
	int size_as_runs = 2 + runs * RUN_SIZE;

	if (cardinality > MAX_ARRAY_VALUES)
		return size_as_runs < BITSET_SIZE ? CHUNK_RUNS : CHUNK_BITSET;
	if (was_runs)
		return size_as_runs <= LESSER(2 + cardinality * 2, BITSET_SIZE) ? CHUNK_RUNS : CHUNK_ARRAY;
	return size_as_runs < cardinality * 2 ? CHUNK_RUNS : CHUNK_ARRAY;
}

static RoaringChunk
unite_chunks(const RoaringChunk *a, const RoaringChunk *b)
{
	uint64_t words[ROARING_CHUNK_WORDS] = {0};
	RoaringChunk chunk = {.key = a->key};
	uint64_t carry = 0;
	int runs = 0;

	roaring_chunk_expand(a, words);
	roaring_chunk_expand(b, words);
	for (int i = 0; i < ROARING_CHUNK_WORDS; i++)
	{
		if (words[i] != 0)
		{
			chunk.cardinality += __builtin_popcountll(words[i]);
			runs += __builtin_popcountll(words[i] & ~(words[i] << 1 | carry));
		}
		carry = words[i] >> 63;
	}
	require_intact(chunk.cardinality > 0, "a bitmap has an empty chunk");
	chunk.form =
		choose_form(chunk.cardinality, runs, a->form == CHUNK_RUNS || b->form == CHUNK_RUNS);
	chunk.data = encode_words(words, chunk.form);
	return chunk;
}

Roaring
roaring_union(const Roaring *a, const Roaring *b)
{
	Roaring result = {0};
	int i = 0;
	int j = 0;

	while (i < a->count || j < b->count)
	{
		bool in_a = j == b->count || (i < a->count && a->chunks[i].key <= b->chunks[j].key);
		bool in_b = i == a->count || (j < b->count && b->chunks[j].key <= a->chunks[i].key);

		check_interrupts();
		roaring_add_chunk(&result, unite_chunks(in_a ? &a->chunks[i] : &b->chunks[j],
												in_b ? &b->chunks[j] : &a->chunks[i]));
		i += in_a;
		j += in_b;
	}
	return result;
}

void
roaring_chunk_append(ByteBuffer *output, const RoaringChunk *chunk)
{
	if (chunk->form == CHUNK_RUNS)
		append_le16(output, (uint32_t) (chunk->data.length / RUN_SIZE));
	buffer_append(output, chunk->data);
}

/* Writes the cookie and what goes with it, and returns whether offsets must follow. */
static bool
write_cookie(ByteBuffer *output, const Roaring *bitmap)
{
	size_t flags_size = (bitmap->count + 7) / 8;
	uint8_t *run_flags = mem_alloc_zero(flags_size);
	bool has_runs = false;

	for (int i = 0; i < bitmap->count; i++)
	{
		run_flags[i / 8] |= (bitmap->chunks[i].form == CHUNK_RUNS) << (i % 8);
		has_runs |= bitmap->chunks[i].form == CHUNK_RUNS;
	}
	if (!has_runs)
	{
		store_le32(buffer_extend(output, 4), COOKIE_WITHOUT_RUNS);
		store_le32(buffer_extend(output, 4), bitmap->count);
		return true;
	}
	append_le16(output, COOKIE_WITH_RUNS);
	append_le16(output, bitmap->count - 1);
	buffer_append(output, bytes_of(run_flags, flags_size));
	return bitmap->count >= FEWEST_CHUNKS_WITH_OFFSETS;
}

Bytes
roaring32_serialize(const Roaring *bitmap)
{
	ByteBuffer output = {0};
	bool has_offsets = write_cookie(&output, bitmap);

	for (int i = 0; i < bitmap->count; i++)
	{
		append_le16(&output, (uint32_t) bitmap->chunks[i].key);
		append_le16(&output, bitmap->chunks[i].cardinality - 1);
	}

	size_t offsets = output.length;

	if (has_offsets)
		buffer_extend(&output, (size_t) bitmap->count * 4);
	for (int i = 0; i < bitmap->count; i++)
	{
		if (has_offsets)
			store_le32(output.data + offsets + (size_t) i * 4, (uint32_t) output.length);
		roaring_chunk_append(&output, &bitmap->chunks[i]);
	}
	return buffer_bytes(&output);
}

static Roaring
deserialize(Bytes bytes)
{
	ByteCursor cursor = cursor_over(bytes);
	Roaring bitmap = {0};

	roaring_read(&bitmap, &cursor, 0);
	return bitmap;
}

Bytes
roaring32_union(Bytes a, Bytes b)
{
	Roaring first = deserialize(a);
	Roaring second = deserialize(b);
	Roaring both = roaring_union(&first, &second);

	return roaring32_serialize(&both);
}
