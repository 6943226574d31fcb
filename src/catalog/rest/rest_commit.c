/*
 * rest_commit.c
 *	  Publishing a snapshot through a REST catalog.
 */
#include "catalog/rest/rest_client.h"

static const Json *
commit_request(const CatalogTable *table, const Publication *publication)
{
	const Json *previous = publication->previous ? publication->previous->json : NULL;
	Json *statistics = json_new_array();
	Json *body = json_new_object();

	for (int i = 0; i < publication->npartitions; i++)
	{
		const PartitionGrowth *growth = &publication->partitions[i];
		Json *item = json_new_object();

		json_put(item, "spec", json_new_properties(&growth->spec));
		json_put(item, "recordCount", json_new_integer(growth->records));
		json_put(item, "fileSizeInBytes", json_new_integer(growth->bytes));
		json_put(item, "fileCount", json_new_integer(growth->files));
		json_put(item, "lastFileCreationTime",
				 json_new_integer(publication->snapshot->time_millis));
		json_put(item, "totalBuckets", json_new_integer(growth->total_buckets));
		json_append(statistics, item);
	}
	json_put(body, "tableId", json_new_string(table->id));
	json_put(body, "baseSnapshotUuid", json_new_string(json_get_string(previous, "uuid", NULL)));
	json_put(body, "snapshot", publication->snapshot->json);
	json_put(body, "statistics", statistics);
	return body;
}

bool
rest_publish(const CatalogTable *table, const Publication *publication)
{
	RestCall call = {
		.method = "POST",
		.path = REST_PATH(TABLE_SEGMENTS(table->name), "commit"),
		.body = commit_request(table, publication),
		.action = rest_action_on("commit to", table->name),
		.at_most_once = true,
	};
	RestReply reply = rest_try(table->catalog, &call);

	/* What is refused may be the repeat of a request that went through. */
	if (reply.code != 200 && reply.was_repeated)
		fail_with(FAIL_IO, reply.detail, NULL, "could not %s", call.action);
	if (rest_reply_names_missing(reply))
		fail_with(FAIL_CONFLICT, reply.detail, NULL, "could not %s: it was dropped or replaced",
				  call.action);

	const Json *json = rest_expect(table->catalog, &call, reply);

	/* After any other reply the caller looks for its snapshot, and so learns the truth. */
	return json_holds_object(json) && json_get_boolean(json, "success", false);
}
