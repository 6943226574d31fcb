/*
 * aws_chain.h
 *	  The host's own AWS credentials.  Private to io/.
 */
#ifndef PAIMON_AWS_CHAIN_H
#define PAIMON_AWS_CHAIN_H

#include "io/s3/sts.h"

/*
 * Searches afresh, and with what it finds assumes the role, if that has an ARN.
 * The caller checks that the host's identity may be used.
 */
extern Credentials aws_chain_search(const HttpSettings *settings, const AwsRole *role);

#endif /* PAIMON_AWS_CHAIN_H */
