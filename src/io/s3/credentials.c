/*
 * credentials.c
 *	  What the sources of credentials share.
 */
#include "io/s3/credentials.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/text.h"
#include "io/s3/aws_config.h"

#define MAX_CREDENTIAL_REPLY_BYTES (1 * MIB)

Credentials
credentials_copy(const Credentials *credentials)
{
	Credentials copy = *credentials;

	copy.key_id = string_copy(copy.key_id);
	copy.secret = string_copy(copy.secret);
	copy.token = string_copy(copy.token);
	copy.source = string_copy(copy.source);
	copy.region = string_copy(copy.region);
	copy.endpoint = string_copy(copy.endpoint);
	copy.addressing_style = string_copy(copy.addressing_style);
	return copy;
}

Credentials
credentials_require_whole(Credentials credentials)
{
	if (credentials.key_id == NULL || credentials.secret == NULL)
		aws_fail_source(credentials.source, "The access key or its secret is missing.");
	return credentials;
}

HttpRequest
credential_request(const HttpSettings *settings, const char *method, const char *url)
{
	return (HttpRequest){
		.settings = settings,
		.peer = PEER_CREDENTIALS,
		.method = method,
		.url = url,
		.max_reply_bytes = MAX_CREDENTIAL_REPLY_BYTES,
	};
}

const HttpReply *
credential_ask(const char *source, const HttpRequest *request)
{
	const HttpReply *reply = http_perform(request);

	if (http_is_outage(reply->status) || (request->means_busy && request->means_busy(reply)))
		fail(FAIL_IO, "source \"%s\" of AWS credentials failed with status %d", source,
			 reply->status);
	return reply;
}
