/*
 * object_request.h
 *	  Requests to S3 and OSS, whose protocols are alike.  Private to io/.
 */
#ifndef PAIMON_OBJECT_REQUEST_H
#define PAIMON_OBJECT_REQUEST_H

#include "io/s3/endpoint.h"

/*
 * Each attempt is signed afresh.  One that went to the wrong region, or whose
 * credentials have just expired, is repeated.
 */
typedef struct ObjectRequest
{
	HttpRequest http; /* header names in lower case; its arg points back here */
	const Location *location;
	const char *key; /* "" for the bucket */
	Properties query;
	bool completes_upload; /* and so is not repeated after a conflict */

	/* The rest is about attempts. */
	Arena *arena;
	Endpoint bucket;  /* as of the latest one; only its credentials and region outlast it */
	bool has_renewed; /* credentials are replaced once at most */
	bool must_renew;
	bool has_asked_region; /* and the bucket is asked for its region once at most */
	bool must_ask_region;
} ObjectRequest;

/* About the object at the location, or about its bucket. */
extern ObjectRequest *object_request_create(const Location *location, const char *method);
extern ObjectRequest *bucket_request_create(const Location *location, const char *method);

/* The code in an error reply, such as NoSuchKey; "" if there is none. */
extern const char *object_error_code(const HttpReply *reply);

/* Whether a conditional write met another operation on its key. */
extern bool object_is_in_conflict(const HttpReply *reply);

/* Whether the reply says that the bucket has no such key. */
extern bool object_is_absent(const HttpReply *reply);

/* Raises the error that the reply stands for, as in "could not <action> <location>". */
extern NORETURN void object_fail(const ObjectRequest *request, const HttpReply *reply,
								 const char *action);

/* The object's headers; NULL if there is no such object. */
extern const HttpReply *object_head(const Location *location);

/* In object_upload.c. */
extern OutputFile *object_create(const Location *location, WriteMode mode);

#endif /* PAIMON_OBJECT_REQUEST_H */
