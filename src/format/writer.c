/*
 * writer.c
 *	  What the writers of all formats share.
 */
#include "format/writer.h"

#include <zstd.h>

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/error.h"

#define DEFAULT_ZSTD_LEVEL 1

/* Compressed between two checks for a cancel. */
#define STEP_BYTES ((size_t) (4 * MIB))

FileWriter *
writer_create(size_t size, const FileWriterOps *ops, OutputFile *file, const DataType *row_type)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw file writer"));
	FileWriter *writer = mem_alloc_zero(size);

	writer->ops = ops;
	writer->file = file;
	writer->row_type = row_type;
	writer->scratch = arena_create("paimon_fdw file writer scratch");
	writer->arena = arena_switch(outer);
	return writer;
}

static void
leave_scratch(FileWriter *writer, Arena *outer)
{
	arena_switch(outer);
	arena_reset(writer->scratch);
}

void
writer_append(FileWriter *writer, const Vector *const *columns, Selection rows)
{
	if (rows.count == 0)
		return;

	Arena *outer = arena_switch(writer->scratch);

	check_interrupts();
	writer->ops->append(writer, columns, rows);
	writer->row_count += rows.count;
	leave_scratch(writer, outer);
}

void
writer_append_row(FileWriter *writer, const Value *fields)
{
	const DataType *row_type = writer->row_type;
	Arena *outer = arena_switch(writer->scratch);
	Vector *row = vector_create(row_type, 1);

	vector_append(row, value_of_items((Value *) fields, row_type->nfields));
	arena_switch(outer);
	writer_append(writer, (const Vector *const *) row->children, (Selection){.count = 1});
}

int64_t
writer_size(const FileWriter *writer)
{
	return writer->ops->size(writer);
}

size_t
writer_memory(const FileWriter *writer)
{
	return arena_size(writer->arena);
}

void
writer_flush(FileWriter *writer)
{
	Arena *outer = arena_switch(writer->scratch);

	writer->ops->flush(writer);
	leave_scratch(writer, outer);
}

WrittenFile
writer_finish(FileWriter *writer)
{
	writer_flush(writer);

	const ColumnStats *stats = writer->ops->finish(writer);
	WrittenFile result = {.size = writer->written, .row_count = writer->row_count, .stats = stats};

	if (!file_finish(writer->file))
		fail(FAIL_EXISTS, "a file with the name chosen for a new one already exists");
	arena_delete(writer->arena);
	return result;
}

void
writer_emit(FileWriter *writer, Bytes bytes)
{
	/* Whatever the file allocates must not go with the scratch arena. */
	Arena *outer = arena_switch(writer->arena);

	file_write(writer->file, bytes);
	writer->written += (int64_t) bytes.length;
	arena_switch(outer);
}

static size_t
checked(size_t zstd_result)
{
	if (ZSTD_isError(zstd_result))
		fail(FAIL_LIMIT, "could not compress data: %s", ZSTD_getErrorName(zstd_result));
	return zstd_result;
}

static ZSTD_CCtx *
begin_frame(size_t size, int zstd_level)
{
	/* One context serves every open writer, and lasts with the process. */
	static ZSTD_CCtx *context = NULL;

	if (!context)
		context = ZSTD_createCCtx();
	if (!context)
		fail(FAIL_LIMIT, "out of memory for compression");
	checked(ZSTD_CCtx_reset(context, ZSTD_reset_session_only));
	checked(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
								   zstd_level != 0 ? zstd_level : DEFAULT_ZSTD_LEVEL));
	checked(ZSTD_CCtx_setPledgedSrcSize(context, size));
	return context;
}

Bytes
writer_compress(const Bytes *pieces, int npieces, int zstd_level)
{
	size_t remaining = 0;

	for (int i = 0; i < npieces; i++)
		remaining += pieces[i].length;

	/* What is not used of this is never touched, and is given back below. */
	size_t capacity = ZSTD_compressBound(remaining);
	ZSTD_outBuffer output = {mem_alloc(capacity), capacity, 0};
	ZSTD_CCtx *context = begin_frame(remaining, zstd_level);
	size_t unflushed = 1;

	for (int i = 0; i < npieces && unflushed + remaining > 0; i++)
	{
		ZSTD_inBuffer input = {pieces[i].data, 0, 0};

		do
		{
			size_t start = input.pos;

			check_interrupts();
			input.size = LESSER(start + STEP_BYTES, pieces[i].length);
			unflushed = checked(ZSTD_compressStream2(
				context, &output, &input,
				input.size - start == remaining ? ZSTD_e_end : ZSTD_e_continue));
			remaining -= input.pos - start;
		} while (input.pos < pieces[i].length && output.pos < capacity);
	}
	if (unflushed + remaining > 0)
		fail(FAIL_LIMIT, "could not compress data: it outgrew its bound");
	return bytes_of(mem_resize(output.dst, output.pos), output.pos);
}

void
writer_fail_null(const char *field)
{
	fail(FAIL_BAD_VALUE, "null value in field \"%s\", which is NOT NULL", field);
}
