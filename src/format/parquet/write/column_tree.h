/*
 * column_tree.h
 *	  How a row type is laid out in Parquet's groups and columns, as Java does it.
 */
#ifndef PAIMON_COLUMN_TREE_H
#define PAIMON_COLUMN_TREE_H

#include "format/parquet/parquet_schema.h"
#include "format/parquet/write/thrift_out.h"

/*
 * A list's one child is a repeated group.  That of a map has the type of the
 * map's entries; that of an array has no type, and holds the element.
 */
typedef struct LayoutNode
{
	const char *name;
	const DataType *type;
	int32_t field_id; /* or NO_FIELD_ID */
	Repetition repetition;
	int definition_level; /* of a value that is present here */
	int repetition_level;

	const struct LayoutNode *parent;
	struct LayoutNode *children;
	int nchildren;

	PhysicalType physical;
	int width;	/* bytes in a stored value; 0 for a byte array */
	int column; /* position among the file's columns, if this is one */
} LayoutNode;

typedef struct Layout
{
	LayoutNode root;
	const LayoutNode **columns;
	int ncolumns;
	int nnodes;
} Layout;

extern const Layout *layout_create(const DataType *row_type);

/* These write a list field: of schema elements, and of the names that lead to a column. */
extern void layout_put_schema(ThriftOut *out, int id, const Layout *layout);
extern void layout_put_path(ThriftOut *out, int id, const LayoutNode *column);

/* Values in a vector's storage, as the PLAIN encoding has them.  Not for booleans or strings. */
extern const void *layout_stored_values(const LayoutNode *column, const void *values, int count);

#endif /* PAIMON_COLUMN_TREE_H */
