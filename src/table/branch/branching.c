/*
 * branching.c
 *	  Creating and dropping a table's branches.
 */
#include "table/branch/branching.h"

#include "base/error.h"
#include "table/branch/discards.h"
#include "table/commit/lineage.h"
#include "table/write/write_layout.h"

void
table_create_branch(const TableVersion *version, const char *branch, const char *tag)
{
	const CatalogTable *table = version->table;
	const TableSnapshot *start =
		tag ? snapshot_find(table, (VersionRequest){VERSION_TAG, 0, tag}) : NULL;

	catalog_create_branch(table, branch, tag);

	/* Another cluster may have dropped the tag and its files, without seeing the branch. */
	if (tag && !snapshot_is_same(table_dir_tag(&table->dir, tag), start))
	{
		catalog_drop_branch(table, branch, true);
		fail(FAIL_NOT_FOUND, "tag \"%s\" was dropped while branch \"%s\" was made from it", tag,
			 branch);
	}
}

/* Without that branch, reads of the table would lack some of its partitions. */
static void
require_unread(const CatalogTable *table, const char *branch)
{
	static const char *const keys[] = {"scan.fallback-branch", "scan.primary-branch"};

	for (int i = 0; i < COUNT_OF(keys); i++)
	{
		if (string_equal(string_trim(properties_get(&table->schema->options, keys[i], "")), branch))
			fail_with(FAIL_HAS_DEPENDENTS, NULL,
					  "Remove the option with paimon.set_table_options first.",
					  "cannot drop branch \"%s\" because option \"%s\" names it", branch, keys[i]);
	}
}

void
table_drop_branch(const TableVersion *version, const char *branch, bool if_exists)
{
	const CatalogTable *table = version->table;

	catalog_check_branch_name(branch);
	if (string_equal(branch, table->name.branch))
		fail_with(FAIL_BAD_ARGUMENT, NULL, "Use a foreign table without option \"branch\".",
				  "cannot drop branch \"%s\" through itself", branch);

	TableDir dir = {table->dir.io, table->dir.root, branch};
	FileList tags = table_dir_list(&dir, "tag");
	Rewind all = {.later = table_dir_list_ids(&dir, "snapshot")};

	if (table_dir_list_ids(&dir, "schema").count > 0)
	{
		TableName trunk = {table->name.database, table->name.table, NULL};

		require_unread(table, branch);
		if (table->name.branch)
			require_unread(catalog_load_table(table->catalog, trunk), branch);
	}
	for (int i = 0; i < tags.count; i++)
		string_list_add(&all.tags, tags.items[i].name);
	discards_announce(&all, string_format("branch \"%s\" of Paimon table \"%s\"", branch,
										  version_label(version)));
	catalog_drop_branch(table, branch, if_exists);
}
