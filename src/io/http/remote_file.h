/*
 * remote_file.h
 *	  A file that is read by ranged GET requests.  Private to io/.
 */
#ifndef PAIMON_REMOTE_FILE_H
#define PAIMON_REMOTE_FILE_H

#include "io/store.h"

typedef struct RemoteOps
{
	/* A GET of the whole file. */
	HttpRequest *(*get)(const Location *location);

	/* Raises the error that an unsuccessful reply to it stands for. */
	void (*refuse)(const HttpRequest *request, const HttpReply *reply);
} RemoteOps;

/* Makes no request. */
extern InputFile *remote_file_open(const Location *location, const RemoteOps *ops, int64_t size);

/* A GET of the first bytes, which tells the size as a HEAD would and may be all that is needed. */
extern HttpRequest *remote_probe(const Location *location, const RemoteOps *ops);

/* Opens the file from the reply to that, or raises if it was unsuccessful. */
extern InputFile *remote_file_from_probe(const Location *location, const RemoteOps *ops,
										 const HttpRequest *probe, const HttpReply *reply);

#endif /* PAIMON_REMOTE_FILE_H */
