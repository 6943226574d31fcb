/*
 * definitions.h
 *	  The functions and views that a catalog keeps for other engines.
 *
 * Only a REST catalog has any.  They are passed on in the protocol's JSON.
 */
#ifndef PAIMON_DEFINITIONS_H
#define PAIMON_DEFINITIONS_H

#include "catalog/resource/resource.h"

typedef enum DefinitionKind
{
	DEFINITION_FUNCTION,
	DEFINITION_VIEW,
} DefinitionKind;

typedef struct Definition
{
	const char *database;
	const char *name;
	const Json *json;
	Audit audit;
} Definition;

typedef struct DefinitionCursor DefinitionCursor;

/* A catalog that lacks the routes has none. */
extern DefinitionCursor *definition_cursor_open(Catalog *catalog, DefinitionKind kind,
												NameFilter database, NameFilter name);

/* Valid until the next call.  NULL at the end. */
extern const Definition *definition_cursor_next(DefinitionCursor *cursor);

typedef struct FunctionFile
{
	const char *database;
	const char *function;
	StringList spellings; /* of its URI */
} FunctionFile;

typedef struct FunctionFiles
{
	FunctionFile *items; /* those of one function are adjacent */
	int count;
} FunctionFiles;

/* The file resources of all functions.  Raises if one cannot be read. */
extern FunctionFiles catalog_function_files(Catalog *catalog);

/*
 * The JSON is a whole function, or one definition for all engines.  The files
 * are added to each definition of type "file".  False if the function exists.
 */
extern bool catalog_create_function(Catalog *catalog, const char *database, const char *name,
									const Json *json, const Resource **files, int nfiles);

/* False if there is none. */
extern bool catalog_drop_function(Catalog *catalog, const char *database, const char *name);

#endif /* PAIMON_DEFINITIONS_H */
