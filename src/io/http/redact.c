/*
 * redact.c
 *	  Removing secrets from a remote server's messages before they are shown.
 */
#include "io/http/redact.h"

#include "base/buffer.h"

#define MAX_QUOTED_BYTES 1000

static const char *
mask_secret(const char *text, const char *secret)
{
	ByteBuffer result = {0};

	if (secret == NULL || secret[0] == '\0')
		return text;
	for (const char *at; (at = strstr(text, secret)) != NULL; text = at + strlen(secret))
	{
		buffer_append(&result, bytes_of(text, at - text));
		buffer_append_string(&result, "***");
	}
	buffer_append_string(&result, text);
	return buffer_string(&result);
}

const char *
redact_secrets(const char *words, StringList secrets)
{
	for (int i = 0; i < secrets.count; i++)
		words = mask_secret(words, secrets.items[i]);
	return string_format("%.*s", MAX_QUOTED_BYTES, words);
}
