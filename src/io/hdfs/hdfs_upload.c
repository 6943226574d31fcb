/*
 * hdfs_upload.c
 *	  Creating a file on HDFS, and renaming.
 *
 * A file is visible there from its first byte on, so it is sent under a hidden name
 * and then renamed, which is atomic and fails if the name is taken.  WebHDFS takes a
 * file in one request, and appending does not work everywhere, so the bytes are
 * collected first: in memory, or in a temporary file if they are many.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/bounds.h"
#include "base/buffer.h"
#include "base/deferred_error.h"
#include "base/error.h"
#include "base/random.h"
#include "base/temp_file.h"
#include "io/hdfs/hdfs_request.h"

#define MAX_BUFFERED_BYTES (8 * MIB)

typedef struct HdfsUpload
{
	OutputFile file;
	const Location *location;
	WriteMode mode;
	Arena *arena;
	int64_t size;
	ByteBuffer buffer;
	TempFile *spill; /* once the buffer has overflowed, it holds all bytes */

	/* The hidden files that may exist.  The last is the one that counts. */
	const Location **drafts;
	int ndrafts;

	bool is_stored;
} HdfsUpload;

typedef enum Renaming
{
	RENAMED,
	RENAMED_LOOSELY, /* by HttpFS, which moves the source into a directory of that name */
	TARGET_EXISTS,
	NOT_RENAMED, /* the source is missing, or HttpFS does not say why */
} Renaming;

typedef struct Placing
{
	HdfsUpload *upload;
	Renaming outcome;
	bool was_repeated;
} Placing;

static void
write_bytes(OutputFile *file, Bytes bytes)
{
	HdfsUpload *upload = (HdfsUpload *) file;
	Arena *outer = arena_switch(upload->arena);

	upload->size += (int64_t) bytes.length;
	if (upload->size <= MAX_BUFFERED_BYTES)
		buffer_append(&upload->buffer, bytes);
	else if (upload->spill == NULL)
	{
		upload->spill = temp_file_create_in_arena();
		temp_file_append(upload->spill, buffer_bytes(&upload->buffer));
		mem_free(upload->buffer.data);
		upload->buffer = (ByteBuffer){0};
	}
	arena_switch(outer);
	for (size_t done = 0; upload->spill && done < bytes.length; done += MAX_BUFFERED_BYTES)
	{
		check_interrupts();
		temp_file_append(
			upload->spill,
			bytes_of(bytes.data + done, LESSER(bytes.length - done, (size_t) MAX_BUFFERED_BYTES)));
	}
}

/* A data node may still be working on an attempt that we gave up, so each has its own name. */
static const char *
choose_draft(void *arg)
{
	HdfsUpload *upload = arg;
	Arena *outer = arena_switch(upload->arena);
	Location *draft = mem_copy(upload->location, sizeof(Location));
	const char *path = draft->uri.path;

	draft->uri.path =
		string_format("%.*s/.%s.tmp", (int) (strrchr(path, '/') - path), path, random_uuid());
	*array_push(upload->drafts, upload->ndrafts) = draft;
	arena_switch(outer);
	return draft->uri.path;
}

static void
send_contents(HdfsUpload *upload, bool as_draft)
{
	HdfsRequest *request = hdfs_request_create(upload->location, "PUT", "CREATE");

	properties_set(&request->query, "overwrite", "true");
	request->choose_path = as_draft ? choose_draft : NULL;
	request->arg = upload;
	request->http.body = bytes_of(upload->buffer.data, upload->size);
	request->http.body_path = upload->spill ? temp_file_path(upload->spill) : NULL;

	HttpReply *reply = http_perform(&request->http);

	/* Whatever became of earlier drafts, the file itself is untouched. */
	reply->was_repeated &= !as_draft;

	/* Without a redirect, the contents were not sent. */
	if (reply->status != 201 || !request->is_redirected)
		hdfs_fail(request, reply, "write");
}

static Renaming
rename_path(const Location *source, const Location *target, bool overwrite, bool *was_repeated)
{
	HdfsRequest *request = hdfs_request_create(source, "PUT", "RENAME");

	/* With options, a name node takes the destination as exact, and answers with no body. */
	properties_set(&request->query, "destination", target->uri.path);
	properties_set(&request->query, "renameoptions", overwrite ? "OVERWRITE" : "NONE");

	const HttpReply *reply = http_perform(&request->http);

	*was_repeated = reply->was_repeated;
	if (hdfs_threw(reply, "FileAlreadyExistsException"))
		return TARGET_EXISTS;
	if (hdfs_is_absent(reply))
		return NOT_RENAMED;
	if (reply->status == 200 && reply->body.length == 0)
		return RENAMED;
	return hdfs_verdict(request, reply, "rename") ? RENAMED_LOOSELY : NOT_RENAMED;
}

static bool
exists(const Location *location)
{
	return hdfs_store.stat(location, &(FileStatus){0});
}

static bool
holds_contents(const HdfsUpload *upload)
{
	FileStatus status = {0};
	Bytes contents;

	if (upload->spill)
		return hdfs_store.stat(upload->location, &status) && status.size == upload->size;
	return hdfs_store.try_load(upload->location, &contents) &&
		   bytes_equal(contents, buffer_bytes(&upload->buffer));
}

/* Finds out what the reply to the rename has left open. */
static void
settle_placing(void *arg)
{
	Placing *placing = arg;
	HdfsUpload *upload = placing->upload;
	const Location *target = upload->location;
	const Location **draft = &upload->drafts[upload->ndrafts - 1];
	FileStatus status = {0};

	if (placing->outcome == RENAMED_LOOSELY && upload->mode != WRITE_UNIQUE &&
		hdfs_store.stat(target, &status) && status.is_directory)
	{
		*draft = location_child(target, strrchr((*draft)->uri.path, '/'));
		placing->outcome = TARGET_EXISTS;
	}
	else if (placing->outcome == NOT_RENAMED)
	{
		/* A rename whose reply was lost has used the draft up. */
		if (placing->was_repeated && !exists(*draft) && holds_contents(upload))
			placing->outcome = RENAMED;
		else if (exists(*draft) && exists(target))
			placing->outcome = TARGET_EXISTS;
		else
			fail(FAIL_IO, "file \"%s\" was removed while it was written", target->text);
	}
}

/* Gives the last draft the file's name; false if that is taken. */
static bool
place_draft(HdfsUpload *upload)
{
	Placing placing = {.upload = upload};
	Failure failure;

	placing.outcome = rename_path(upload->drafts[upload->ndrafts - 1], upload->location,
								  upload->mode == WRITE_REPLACE, &placing.was_repeated);
	if (!failure_catch(settle_placing, &placing, &failure))
	{
		/* The file may be in place, so this must not look like a refusal to write it. */
		if (failure.kind != FAIL_UNREACHABLE)
			failure.kind = FAIL_IO;
		failure_raise(&failure);
	}
	if (placing.outcome == TARGET_EXISTS)
		return false;
	upload->ndrafts--;
	return true;
}

static void
remove_drafts(void *arg)
{
	HdfsUpload *upload = arg;

	while (upload->ndrafts > 0)
		hdfs_store.remove(upload->drafts[--upload->ndrafts], false);
}

static void
send_in_place(void *upload)
{
	send_contents(upload, false);
}

/*
 * HttpFS cannot rename over a file.  Writing in place lets a reader find it empty
 * for a moment, which is an error, where a missing file would be believed.  If
 * that is cut short, the draft is the only whole copy, so it stays.
 */
static void
overwrite_in_place(HdfsUpload *upload)
{
	const Location *draft = upload->drafts[--upload->ndrafts];
	Failure failure;

	if (!failure_catch(send_in_place, upload, &failure))
	{
		failure.hint =
			string_format("If the file is now empty, rename \"%s\" to it.", draft->uri.path);
		failure_raise(&failure);
	}
	upload->ndrafts++;
}

static void
publish(void *arg)
{
	HdfsUpload *upload = arg;

	send_contents(upload, true);
	upload->is_stored = place_draft(upload);
	if (!upload->is_stored && upload->mode == WRITE_REPLACE)
	{
		overwrite_in_place(upload);
		upload->is_stored = true;
	}
}

static bool
finish_upload(OutputFile *file)
{
	HdfsUpload *upload = (HdfsUpload *) file;
	DeferredError *error = error_defer(publish, upload);
	Failure ignored; /* what stays behind is an orphan file */

	if (error)
	{
		HOLD_INTERRUPTS();
		failure_catch(remove_drafts, upload, &ignored);
		RESUME_INTERRUPTS();
		deferred_error_raise(error);
	}
	failure_catch(remove_drafts, upload, &ignored);
	return upload->is_stored;
}

OutputFile *
hdfs_create(const Location *location, WriteMode mode)
{
	static const OutputFileOps ops = {write_bytes, finish_upload};
	HdfsUpload *upload = mem_new(HdfsUpload);

	/* Raises now, and not after all has been collected, if the cluster cannot be used. */
	hdfs_cluster_of(location);
	*upload = (HdfsUpload){{.ops = &ops}, location, mode, .arena = arena_current()};
	return &upload->file;
}

bool
hdfs_rename_directory(const Location *location, const Location *target)
{
	FileStatus status = {0};
	bool was_repeated;

	if (hdfs_store.stat(target, &status))
	{
		if (!status.is_directory || hdfs_store.list(target).count > 0)
			return false;
		hdfs_store.remove(target, true);
	}

	Renaming outcome = rename_path(location, target, false, &was_repeated);

	if (outcome != NOT_RENAMED)
		return outcome != TARGET_EXISTS;
	if (exists(location))
		return false;
	if (!was_repeated || !exists(target))
		fail_missing_file(location);
	return true;
}
