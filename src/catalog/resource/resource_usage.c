/*
 * resource_usage.c
 *	  Which functions use a resource.
 *
 * A function knows nothing of resources.  It holds URIs, so those are compared.
 */
#include "catalog/resource/resource_usage.h"

#include "base/error.h"
#include "base/hash_map.h"
#include "base/memory.h"

static bool
is_among(const HashMap *locations, StringList spellings)
{
	for (int i = 0; i < spellings.count; i++)
	{
		if (hash_map_get(locations, bytes_of_string(spellings.items[i])))
			return true;
	}
	return false;
}

FunctionFiles
resource_users(FunctionFiles files, const ResourceHistory *history)
{
	HashMap *locations = hash_map_create();
	FunctionFiles users = {0};

	for (int i = 0; i < history->nversions; i++)
	{
		StringList spellings = location_spellings(history->versions[i].uri);

		for (int j = 0; j < spellings.count; j++)
			*hash_map_slot(locations, bytes_of_string(spellings.items[j])) = locations;
	}
	for (int i = 0; i < files.count; i++)
	{
		const FunctionFile *file = &files.items[i];
		const FunctionFile *last = users.count > 0 ? &users.items[users.count - 1] : NULL;
		bool is_listed = last && string_equal(last->database, file->database) &&
						 string_equal(last->function, file->function);

		check_interrupts();
		if (!is_listed && is_among(locations, file->spellings))
			*array_push(users.items, users.count) = *file;
	}
	return users;
}
