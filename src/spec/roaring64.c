/*
 * roaring64.c
 *	  Bitmaps of 64-bit values as the Java class Roaring64Bitmap serialises them.
 *
 * This is not the portable format but a dump of the class's memory: a radix
 * tree over the six bytes of the chunks' keys, in preorder, whose leaves point
 * into an array of chunks.  The array is in order of arrival, which we keep so
 * as to write the bytes that Java would.
 */
#include "spec/roaring64.h"

#include <stdlib.h>

#include "base/memory.h"
#include "spec/roaring.h"

#define KEY_SIZE 6
#define NOT_TRIMMED 0xfe

typedef enum NodeKind
{
	NODE_4,
	NODE_16,
	NODE_48,
	NODE_256,
	NODE_LEAF,
} NodeKind;

static const size_t node_body_sizes[] = {4, 16, 256, 32};

/* A chunk's form, by its number in this format. */
static const ChunkForm stored_forms[] = {CHUNK_RUNS, CHUNK_BITSET, CHUNK_ARRAY};

typedef struct Leaf
{
	uint64_t key;
	uint64_t slot; /* in the array of chunks */
} Leaf;

typedef struct WideBitmap
{
	Roaring chunks;
	Leaf *leaves; /* one for each chunk, by key */
	int nleaves;
} WideBitmap;

/* The leaves under one child of a node. */
typedef struct Branch
{
	const Leaf *leaves;
	int count;
	uint8_t byte;
	uint64_t first_slot;
} Branch;

static uint8_t
key_byte(uint64_t key, int depth)
{
	return (uint8_t) (key >> (8 * (KEY_SIZE - 1 - depth)));
}

/* Leaves hold whole keys, so the inner nodes can be skipped. */
static void
read_leaves(WideBitmap *bitmap, ByteCursor *cursor)
{
	cursor_take(cursor, 8); /* their number */
	for (uint64_t pending = 1; pending > 0; pending--)
	{
		uint8_t kind = cursor_byte(cursor);
		uint16_t children = cursor_le16(cursor);

		require_intact(kind <= NODE_LEAF, "not a 64-bit Roaring bitmap");
		cursor_take(cursor, cursor_byte(cursor)); /* the prefix */
		if (kind != NODE_LEAF)
		{
			cursor_take(cursor, node_body_sizes[kind]);
			pending += children;
			continue;
		}

		Leaf *leaf = array_push(bitmap->leaves, bitmap->nleaves);

		for (int i = 0; i < KEY_SIZE; i++)
			leaf->key = leaf->key << 8 | cursor_byte(cursor);
		leaf->slot = cursor_le64(cursor);
	}
}

static RoaringChunk
read_chunk(ByteCursor *cursor)
{
	uint8_t form = cursor_byte(cursor);
	uint32_t cardinality = cursor_le32(cursor);

	require_intact(form < COUNT_OF(stored_forms) && cardinality <= ROARING_CHUNK_VALUES,
				   "a bitmap has a bad chunk");
	return roaring_chunk_take(cursor, stored_forms[form], (int) cardinality);
}

static WideBitmap
read_bitmap(Bytes bytes)
{
	ByteCursor cursor = cursor_over(bytes);
	WideBitmap bitmap = {0};
	RoaringChunk *slots = NULL;
	size_t nslots = 0;

	if (cursor_byte(&cursor) == 0)
		return bitmap;
	read_leaves(&bitmap, &cursor);

	/* Only 2^31 chunks would need a second array. */
	require_intact(cursor_le32(&cursor) == 1, "a bitmap has a bad number of arrays");
	cursor_take(&cursor, 1); /* whether it was trimmed */
	for (uint32_t capacity = cursor_le32(&cursor); capacity > 0; capacity--)
	{
		RoaringChunk *slot = array_push(slots, nslots);

		if (cursor_byte(&cursor) != 0)
			*slot = read_chunk(&cursor);
	}
	for (int i = 0; i < bitmap.nleaves; i++)
	{
		Leaf leaf = bitmap.leaves[i];

		require_intact(leaf.slot < nslots, "a bitmap refers to a chunk that it lacks");

		RoaringChunk chunk = slots[leaf.slot];

		/* No chunk may serve twice, or a small value could stand for a huge one. */
		slots[leaf.slot].cardinality = -1;
		require_intact(chunk.cardinality >= 0, "a bitmap uses a chunk twice");
		chunk.key = leaf.key;
		if (chunk.cardinality > 0)
			roaring_add_chunk(&bitmap.chunks, chunk);
	}
	return bitmap;
}

/* Java packs bytes into words from the top, and then writes the words little-endian. */
static void
put_packed(uint8_t *words, int word_size, int index, uint8_t byte)
{
	words[index ^ (word_size - 1)] = byte;
}

/* A node of 48 has its first 16 children by key, from when it was smaller, and then by arrival. */
static uint8_t
position_among_48(const Branch *branches, int count, int index)
{
	int arrival[48] = {0};
	int position = 0;

	for (int i = 0; i < count; i++)
	{
		for (int j = 0; j < count; j++)
			arrival[i] += branches[j].first_slot < branches[i].first_slot;
	}
	for (int i = 0; i < index; i++)
		position += arrival[i] < 16;
	return (uint8_t) (arrival[index] < 16 ? position : arrival[index]);
}

static void
write_node_body(ByteBuffer *output, NodeKind kind, const Branch *branches, int count)
{
	size_t size = node_body_sizes[kind];
	uint8_t *body = memset(buffer_extend(output, size), kind == NODE_48 ? 0xff : 0, size);

	for (int i = 0; i < count; i++)
	{
		uint8_t byte = branches[i].byte;

		if (kind == NODE_256)
			body[byte / 8] |= 1 << (byte % 8);
		else if (kind == NODE_48)
			put_packed(body, 8, byte, position_among_48(branches, count, i));
		else
			put_packed(body, kind == NODE_4 ? 4 : 8, i, byte);
	}
}

static void
write_node_header(ByteBuffer *output, NodeKind kind, int children, int prefix_size)
{
	buffer_append_byte(output, kind);
	store_le16(buffer_extend(output, 2), children);
	buffer_append_byte(output, prefix_size);
}

static void
write_key_bytes(ByteBuffer *output, uint64_t key, int from, int to)
{
	for (int depth = from; depth < to; depth++)
		buffer_append_byte(output, key_byte(key, depth));
}

/* The leaves agree in the bytes before that depth. */
static void
write_tree(ByteBuffer *output, const Leaf *leaves, int count, int depth)
{
	if (count == 1)
	{
		write_node_header(output, NODE_LEAF, 0, 0);
		write_key_bytes(output, leaves->key, 0, KEY_SIZE);
		store_le64(buffer_extend(output, 8), leaves->slot);
		return;
	}

	Branch branches[256];
	int nbranches = 0;
	int fork = depth;

	while (key_byte(leaves[0].key, fork) == key_byte(leaves[count - 1].key, fork))
		fork++;
	for (const Leaf *leaf = leaves; leaf < leaves + count; leaf++)
	{
		if (nbranches == 0 || branches[nbranches - 1].byte != key_byte(leaf->key, fork))
			branches[nbranches++] = (Branch){leaf, 0, key_byte(leaf->key, fork), leaf->slot};

		Branch *branch = &branches[nbranches - 1];

		branch->count++;
		branch->first_slot = LESSER(branch->first_slot, leaf->slot);
	}

	NodeKind kind = nbranches <= 4	  ? NODE_4
					: nbranches <= 16 ? NODE_16
					: nbranches <= 48 ? NODE_48
									  : NODE_256;

	write_node_header(output, kind, nbranches, fork - depth);
	write_key_bytes(output, leaves->key, depth, fork);
	write_node_body(output, kind, branches, nbranches);
	for (int i = 0; i < nbranches; i++)
		write_tree(output, branches[i].leaves, branches[i].count, fork + 1);
}

static void
write_chunk(ByteBuffer *output, const RoaringChunk *chunk)
{
	buffer_append_byte(output, 1);
	for (int form = 0; form < COUNT_OF(stored_forms); form++)
	{
		if (stored_forms[form] == chunk->form)
			buffer_append_byte(output, form);
	}
	store_le32(buffer_extend(output, 4), chunk->cardinality);
	roaring_chunk_append(output, chunk);
}

/* The array is written to its capacity, which grows by halves. */
static void
write_chunks(ByteBuffer *output, const Roaring *chunks, const Leaf *by_slot)
{
	int capacity = 1;

	while (capacity < chunks->count)
		capacity += GREATER(capacity / 2, 1);
	store_le32(buffer_extend(output, 4), 1);
	buffer_append_byte(output, NOT_TRIMMED);
	store_le32(buffer_extend(output, 4), capacity);
	for (int i = 0; i < capacity; i++)
	{
		if (i < chunks->count)
			write_chunk(output, roaring_find_chunk(chunks, by_slot[i].key));
		else
			buffer_append_byte(output, 0);
	}
	store_le64(buffer_extend(output, 8), chunks->count);
	store_le32(buffer_extend(output, 4), 0); /* the last array and slot in use */
	store_le32(buffer_extend(output, 4), chunks->count - 1);
}

static int
compare_slots(const void *a, const void *b)
{
	return THREE_WAY(((const Leaf *) a)->slot, ((const Leaf *) b)->slot);
}

/* The first bitmap's chunks keep their order, and new ones follow by key. */
static Leaf *
leaves_by_slot(const Roaring *both, const WideBitmap *first)
{
	Leaf *leaves = mem_new_array(Leaf, both->count);
	int old = 0;

	for (int i = 0; i < both->count; i++)
	{
		uint64_t key = both->chunks[i].key;

		while (old < first->nleaves && first->leaves[old].key < key)
			old++;
		if (old < first->nleaves && first->leaves[old].key == key)
			leaves[i] = first->leaves[old];
		else
			leaves[i] = (Leaf){key, (uint64_t) UINT32_MAX + i};
	}
	qsort(leaves, both->count, sizeof(Leaf), compare_slots);
	return leaves;
}

Bytes
roaring64_union(Bytes a, Bytes b)
{
	WideBitmap first = read_bitmap(a);
	WideBitmap second = read_bitmap(b);
	Roaring both = roaring_union(&first.chunks, &second.chunks);
	ByteBuffer output = {0};

	buffer_append_byte(&output, both.count > 0);
	if (both.count == 0)
		return buffer_bytes(&output);

	Leaf *by_slot = leaves_by_slot(&both, &first);
	Leaf *by_key = mem_new_array(Leaf, both.count);

	for (int i = 0; i < both.count; i++)
		by_key[roaring_find_chunk(&both, by_slot[i].key) - both.chunks] = (Leaf){by_slot[i].key, i};
	store_le64(buffer_extend(&output, 8), both.count);
	write_tree(&output, by_key, both.count, 0);
	write_chunks(&output, &both, by_slot);
	return buffer_bytes(&output);
}
