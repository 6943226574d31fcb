/*
 * hdfs_request.h
 *	  One WebHDFS operation, with its redirect and fail-over.  Private to io/.
 */
#ifndef PAIMON_HDFS_REQUEST_H
#define PAIMON_HDFS_REQUEST_H

#include "base/json.h"
#include "io/hdfs/hdfs_cluster.h"

typedef struct HdfsRequest
{
	HttpRequest http; /* its arg points here; its body goes only where a redirect leads */
	const Location *location;
	Properties query; /* besides the credentials and any range */

	/* Optional.  Names the path anew for each attempt, in place of the location's. */
	const char *(*choose_path)(void *arg);
	void *arg;

	/* The rest is the request's own. */
	HdfsCluster cluster;
	Arena *arena;
	int node;			  /* the address to ask next */
	int nodes_tried;	  /* in this round */
	int standby;		  /* one that answered as a standby in this round, or -1 */
	const char *redirect; /* where the next attempt goes instead; NULL for that address */
	bool is_redirected;	  /* the latest attempt went to such a place */
} HdfsRequest;

extern HdfsRequest *hdfs_request_create(const Location *location, const char *method,
										const char *operation);

/* Whether the reply reports an exception of that Java class. */
extern bool hdfs_threw(const HttpReply *reply, const char *exception);

/* Whether it says that the path does not exist.  A bare 404 says that this is no name node. */
extern bool hdfs_is_absent(const HttpReply *reply);

/* The error that an unsuccessful reply stands for: "could not <action> <location>". */
extern NORETURN void hdfs_fail(const HdfsRequest *request, const HttpReply *reply,
							   const char *action);

/* That member of a successful reply's document.  Raises if the reply is anything else. */
extern const Json *hdfs_result(const HdfsRequest *request, const HttpReply *reply,
							   const char *member, const char *action);

/* The same for the operations that answer true or false. */
extern bool hdfs_verdict(const HdfsRequest *request, const HttpReply *reply, const char *action);

/* In hdfs_upload.c. */
extern OutputFile *hdfs_create(const Location *location, WriteMode mode);
extern bool hdfs_rename_directory(const Location *location, const Location *target);

#endif /* PAIMON_HDFS_REQUEST_H */
