/*
 * dlf_sign.c
 *	  Prints the headers that sign a DLF request, given as JSON in the only argument.
 */
#include <stdio.h>

#include "base/json.h"
#include "catalog/rest/dlf_signer.h"

int
main(int argc, char **argv)
{
	if (argc != 2)
	{
		fprintf(stderr, "usage: %s JSON\n", argv[0]);
		return 2;
	}

	const Json *input = json_parse(bytes_of_string(argv[1]));
	DlfRequest request = {
		.method = json_require_string(input, "method"),
		.host = json_require_string(input, "host"),
		.path = json_get_strings(input, "path_segments"),
		.query = json_get_properties(input, "query"),
		.body = bytes_of_string(json_get_string(input, "body", "")),
		.millis = json_require_integer(input, "epoch_seconds") * 1000,
		.nonce = json_get_string(input, "nonce", NULL),
	};
	DlfKeys keys = {json_require_string(input, "access_key_id"),
					json_require_string(input, "access_key_secret"),
					json_get_string(input, "security_token", NULL)};
	Properties headers =
		string_equal(json_require_string(input, "signer"), "openapi")
			? dlf_sign_openapi(&request, keys)
			: dlf_sign_default(&request, keys, json_require_string(input, "region"));

	puts(json_format(json_new_properties(&headers)));
	return 0;
}
