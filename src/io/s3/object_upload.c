/*
 * object_upload.c
 *	  Writing to S3 and OSS: one PUT, or a multipart upload for a larger file.
 *
 * When the reply to the last step is lost, its retry finds the object there
 * already.  Each object therefore carries a random mark of its writer, by which
 * we tell our own success from someone else's, even with equal contents.
 */
#include "base/buffer.h"
#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "io/file_stream.h"
#include "io/http/transfer.h"
#include "io/s3/object_request.h"
#include "io/xml.h"

#define MAX_PARTS 10000
#define MIN_PART_BYTES (8 * MIB)
#define MAX_PART_BYTES (512 * MIB)

/* Parts are equal, as R2 demands, unless a file of unknown size is about to run out of them. */
#define EQUAL_PARTS 8000
#define PARTS_PER_DOUBLING 100

/* Uploads of one file, each of which ended in a conflict. */
#define MAX_UPLOADS 3

typedef struct Upload
{
	OutputFile file;
	const Location *location;
	WriteMode mode;
	bool is_oss;
	Arena *arena;
	const char *mark;
	Properties headers; /* for the request that creates the object */
	ByteBuffer pending;

	/* For a multipart upload. */
	const char *id;
	int part_count;
	ByteBuffer part_list;
	Arena *abort_arena;
	Transfer *abort; /* runs when its arena ends, unless it is cancelled */
} Upload;

/* The request that makes the object appear. */
typedef struct LastStep
{
	ObjectRequest *request;
	HttpReply *reply;
} LastStep;

typedef enum Outcome
{
	OBJECT_STORED,
	NAME_TAKEN,	 /* by another writer's object */
	UPLOAD_VOID, /* its completion met another operation, after which S3 wants a new upload */
} Outcome;

static const char *
mark_header(const Upload *upload)
{
	return upload->is_oss ? "x-oss-meta-paimon-write-id" : "x-amz-meta-paimon-write-id";
}

static ObjectRequest *
creation_request(const Upload *upload, const char *method)
{
	ObjectRequest *request = object_request_create(upload->location, method);

	request->http.headers = properties_copy(&upload->headers);
	properties_set(&request->http.headers, "content-type", "application/octet-stream");
	properties_set(&request->http.headers, mark_header(upload), upload->mark);
	return request;
}

static ObjectRequest *
multipart_request(const Upload *upload, const char *method)
{
	ObjectRequest *request = object_request_create(upload->location, method);

	properties_set(&request->query, "uploadId", upload->id);
	return request;
}

static void
cancel_abort(Upload *upload)
{
	if (upload->abort == NULL)
		return;
	transfer_run_on_release(upload->abort, false);
	arena_delete(upload->abort_arena);
	upload->abort = NULL;
}

/*
 * The parts of an unfinished upload are billed until it is aborted.  Nothing
 * can be signed while an error unwinds, so a fresh request is kept ready.
 */
static void
prepare_abort(Upload *upload)
{
	Arena *outer = arena_switch(upload->arena);
	Arena *arena = arena_create("paimon_fdw upload abort");

	arena_switch(arena);

	HttpRequest *request = &multipart_request(upload, "DELETE")->http;

	request->prepare(request, request->arg);

	Transfer *abort = transfer_create(request);

	cancel_abort(upload);
	upload->abort_arena = arena;
	upload->abort = abort;
	transfer_run_on_release(abort, true);
	arena_switch(outer);
}

static void
begin_multipart(Upload *upload)
{
	ObjectRequest *request = creation_request(upload, "POST");

	properties_set(&request->query, "uploads", "");

	const HttpReply *reply = http_perform(&request->http);
	const char *id = xml_child_text(xml_parse(reply->body), "UploadId");

	if (reply->status != 200 || id == NULL || id[0] == '\0')
		object_fail(request, reply, "write");

	Arena *outer = arena_switch(upload->arena);

	upload->id = string_copy(id);
	upload->part_list = buffer_create(0);
	arena_switch(outer);
	prepare_abort(upload);
}

static void
send_part(Upload *upload)
{
	Arena *arena = arena_create("paimon_fdw upload part");
	Arena *outer = arena_switch(arena);

	if (upload->id == NULL)
		begin_multipart(upload);

	ObjectRequest *request = multipart_request(upload, "PUT");
	int number = ++upload->part_count;

	properties_set(&request->query, "partNumber", string_format("%d", number));
	request->http.body = buffer_bytes(&upload->pending);

	const HttpReply *reply = http_perform(&request->http);
	const char *etag = properties_get(&reply->headers, "etag", NULL);

	if (reply->status != 200 || etag == NULL)
		object_fail(request, reply, "write");
	buffer_append_format(&upload->part_list,
						 "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>", number,
						 xml_escape(etag));
	upload->pending.length = 0;
	prepare_abort(upload);
	arena_switch(outer);
	arena_delete(arena);
}

static size_t
part_size(const Upload *upload)
{
	const InputFile *source = upload->file.source;
	int64_t size = MIN_PART_BYTES;

	if (source)
		size = GREATER(size, (source->size / MAX_PARTS / MIB + 1) * MIB);
	else if (upload->part_count >= EQUAL_PARTS)
		size <<= LESSER((upload->part_count - EQUAL_PARTS) / PARTS_PER_DOUBLING + 1, 10);
	return LESSER(size, MAX_PART_BYTES);
}

static void
write_bytes(OutputFile *file, Bytes bytes)
{
	Upload *upload = (Upload *) file;

	while (bytes.length > 0)
	{
		if (upload->pending.length == part_size(upload))
			send_part(upload);

		size_t length = LESSER(bytes.length, part_size(upload) - upload->pending.length);

		buffer_append(&upload->pending, bytes_of(bytes.data, length));
		bytes = bytes_of(bytes.data + length, bytes.length - length);
	}
}

static ObjectRequest *
last_request(Upload *upload)
{
	ObjectRequest *request;

	if (upload->id == NULL)
	{
		request = creation_request(upload, "PUT");
		request->http.body = buffer_bytes(&upload->pending);
	}
	else
	{
		send_part(upload);
		request = multipart_request(upload, "POST");
		request->completes_upload = true;
		properties_set(&request->http.headers, "content-type", "application/xml");
		request->http.body =
			bytes_of_string(string_format("<CompleteMultipartUpload>%s</CompleteMultipartUpload>",
										  buffer_string(&upload->part_list)));
	}
	if (upload->mode == WRITE_NEW && upload->is_oss)
		properties_set(&request->http.headers, "x-oss-forbid-overwrite", "true");
	else if (upload->mode == WRITE_NEW)
		properties_set(&request->http.headers, "if-none-match", "*");
	return request;
}

static void
perform_last_step(void *arg)
{
	LastStep *step = arg;

	step->reply = http_perform(&step->request->http);
}

/* The completion of a multipart upload sends its status before it knows the outcome. */
static bool
reply_is_success(const Upload *upload, const HttpReply *reply)
{
	return reply->status == 200 &&
		   (upload->id == NULL || xml_child(xml_parse(reply->body), "ETag"));
}

static bool
reply_is_already_exists(const HttpReply *reply)
{
	const char *code = object_error_code(reply);

	return reply->status == 412 || string_equal(code, "PreconditionFailed") ||
		   string_equal(code, "FileAlreadyExists");
}

static bool
object_has_our_mark(const Upload *upload)
{
	const HttpReply *head = object_head(upload->location);

	return head &&
		   string_equal(properties_get(&head->headers, mark_header(upload), NULL), upload->mark);
}

static void
report_last_step(void *arg)
{
	const LastStep *step = arg;

	object_fail(step->request, step->reply, "write");
}

/*
 * Sends the request that makes the object appear.  Where the reply is lost or
 * ambiguous, the stored object's mark decides.
 */
static Outcome
store_object(Upload *upload, bool may_restart)
{
	LastStep step = {.request = last_request(upload)};
	Failure failure;

	if (!failure_catch(perform_last_step, &step, &failure))
	{
		if (failure.kind != FAIL_UNREACHABLE || !object_has_our_mark(upload))
			failure_raise(&failure);
		return OBJECT_STORED;
	}
	if (reply_is_success(upload, step.reply))
		return OBJECT_STORED;

	/* A proxy may have repeated the request unknown to us, so a conflict is always checked. */
	bool is_taken = upload->mode == WRITE_NEW && reply_is_already_exists(step.reply);
	bool is_void = upload->id && object_is_in_conflict(step.reply);
	bool is_in_doubt = step.reply->was_repeated || step.reply->status / 100 != 4;

	if ((is_taken || is_void || is_in_doubt) && object_has_our_mark(upload))
		return OBJECT_STORED;
	if (is_taken)
		return NAME_TAKEN;
	if (is_void && may_restart)
		return UPLOAD_VOID;
	failure_catch(report_last_step, &step, &failure);
	if (failure.kind == FAIL_IO && !step.reply->was_repeated && http_is_refusal(step.reply->status))
		failure.kind = FAIL_REFUSED;
	failure_raise(&failure);
}

/* Aborts the upload, and begins another with all but the last part of the source. */
static void
restart_upload(Upload *upload)
{
	Arena *outer = arena_switch(arena_create("paimon_fdw upload restart"));
	FileStream *stream = file_stream_open(upload->file.source, STREAM_BLOCK_BYTES, NULL);

	upload->abort = NULL;
	arena_delete(upload->abort_arena);
	upload->id = NULL;
	upload->part_count = 0;
	for (Bytes chunk; (chunk = file_stream_next(stream)).length > 0;)
		write_bytes(&upload->file, chunk);
	arena_delete(arena_switch(outer));
}

static bool
finish_upload(OutputFile *file)
{
	Upload *upload = (Upload *) file;
	int nuploads = 1;
	Outcome outcome;

	while ((outcome = store_object(upload, file->source && nuploads < MAX_UPLOADS)) == UPLOAD_VOID)
	{
		restart_upload(upload);
		nuploads++;
	}
	if (outcome == OBJECT_STORED)
		cancel_abort(upload);
	mem_free(upload->pending.data);
	upload->pending = (ByteBuffer){0};
	return outcome == OBJECT_STORED;
}

OutputFile *
object_create(const Location *location, WriteMode mode)
{
	static const OutputFileOps ops = {write_bytes, finish_upload};
	Upload *upload = mem_new(Upload);

	*upload = (Upload){
		.file = {.ops = &ops},
		.location = location,
		.mode = mode,
		.is_oss = location->uri.scheme == SCHEME_OSS,
		.arena = arena_current(),
		.mark = random_uuid(),
		.headers = endpoint_creation_headers(location),
		.pending = buffer_create(0),
	};
	return &upload->file;
}
