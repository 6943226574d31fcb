/*
 * pg_encoding.h
 *	  Conversion between UTF-8, which the lower layers speak, and the
 *	  database's encoding.
 */
#ifndef PAIMON_PG_ENCODING_H
#define PAIMON_PG_ENCODING_H

/* Both pass NULL through, may return their input, and raise on a bad character. */
extern const char *string_to_server(const char *utf8);
extern const char *string_from_server(const char *string);

/* Never raises: what cannot be shown becomes \xNN.  Safe while reporting an error. */
extern const char *message_to_server(const char *utf8);

#endif /* PAIMON_PG_ENCODING_H */
