/*
 * object_settings.h
 *	  The options that say how S3 and OSS are to store an object.
 */
#ifndef PAIMON_OBJECT_SETTINGS_H
#define PAIMON_OBJECT_SETTINGS_H

#include "base/properties.h"
#include "io/uri.h"

/*
 * A catalog's option for a store, which we do not know, is kept under this and
 * its name.  The value is the catalog's spelling of the name.
 */
#define UNKNOWN_SETTING_PREFIX "unknown."

/* Raises FAIL_BAD_OPTION unless a server's options for encryption and roles go together. */
extern void object_settings_check(const Properties *options);

/*
 * Readies a layer of options to be laid over others, with "" for unset.  A key stays
 * with the method that it was given for, and no layer turns encryption off.
 */
extern void encryption_inherit(Properties *layer, const Properties *lower);

/*
 * The headers with which to create the object, given the options that a catalog lends
 * and the others.  FAIL_UNSUPPORTED if it would not be stored as they say.
 */
extern Properties object_creation_headers(Uri object, const Properties *lent,
										  const Properties *options);

#endif /* PAIMON_OBJECT_SETTINGS_H */
