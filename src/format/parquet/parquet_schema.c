/*
 * parquet_schema.c
 *	  The tree of groups and columns that a Parquet file declares.
 *
 * Field ids are those of the format's parquet.thrift.
 */
#include "format/parquet/parquet_schema.h"

#include "base/bounds.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

/* A list takes two groups.  This also keeps every level within a byte. */
#define MAX_GROUP_DEPTH (2 * MAX_NESTING + 2)

#define MAX_NODES (4 * MAX_FIELDS)

typedef struct SchemaParser
{
	Thrift *thrift;
	ThriftList elements;
	int unclaimed; /* elements that no group has counted as its children yet */
	int ncolumns;
} SchemaParser;

static Annotation
annotation_of_converted_type(int32_t converted)
{
	static const Annotation annotations[] = {
		{.kind = ANNOTATION_STRING},
		{.kind = ANNOTATION_MAP},
		{.kind = ANNOTATION_MAP}, /* MAP_KEY_VALUE */
		{.kind = ANNOTATION_LIST},
		{.kind = ANNOTATION_STRING}, /* ENUM */
		{.kind = ANNOTATION_DECIMAL},
		{.kind = ANNOTATION_DATE},
		{.kind = ANNOTATION_TIME, .precision = 3},
		{.kind = ANNOTATION_TIME, .precision = 6},
		{.kind = ANNOTATION_TIMESTAMP, .precision = 3, .is_instant = true},
		{.kind = ANNOTATION_TIMESTAMP, .precision = 6, .is_instant = true},
		{.kind = ANNOTATION_UNSIGNED, .precision = 8},
		{.kind = ANNOTATION_UNSIGNED, .precision = 16},
		{.kind = ANNOTATION_UNSIGNED, .precision = 32},
		{.kind = ANNOTATION_UNSIGNED, .precision = 64},
		{.kind = ANNOTATION_SIGNED, .precision = 8},
		{.kind = ANNOTATION_SIGNED, .precision = 16},
		{.kind = ANNOTATION_SIGNED, .precision = 32},
		{.kind = ANNOTATION_SIGNED, .precision = 64},
		{.kind = ANNOTATION_STRING}, /* JSON */
		{.kind = ANNOTATION_NONE},	 /* BSON */
	};

	if (converted < 0 || converted >= COUNT_OF(annotations))
		return (Annotation){.kind = ANNOTATION_OTHER};
	return annotations[converted];
}

static int32_t
parse_time_unit(Thrift *thrift)
{
	int unit = thrift_union_id(thrift);

	if (!thrift->broken && (unit < 1 || unit > 3))
		fail(FAIL_UNSUPPORTED, "Parquet time unit %d is not supported", unit);
	return 3 * unit;
}

static void
parse_annotation_parameters(Thrift *thrift, Annotation *annotation)
{
	AnnotationKind kind = annotation->kind;
	bool temporal = kind == ANNOTATION_TIME || kind == ANNOTATION_TIMESTAMP;

	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		if (kind == ANNOTATION_DECIMAL && id == 1)
			annotation->scale = thrift_int32(thrift);
		else if ((kind == ANNOTATION_DECIMAL && id == 2) || (kind == ANNOTATION_SIGNED && id == 1))
			annotation->precision = thrift_int32(thrift);
		else if (kind == ANNOTATION_SIGNED && id == 2)
			annotation->kind = thrift_boolean(thrift) ? ANNOTATION_SIGNED : ANNOTATION_UNSIGNED;
		else if (temporal && id == 1)
			annotation->is_instant = thrift_boolean(thrift);
		else if (temporal && id == 2)
			annotation->precision = parse_time_unit(thrift);
		else
			thrift_skip(thrift);
	}
	require_intact(!temporal || annotation->precision > 0, "a Parquet time type has no unit");
}

static Annotation
parse_logical_type(Thrift *thrift)
{
	static const AnnotationKind kinds[] = {
		[1] = ANNOTATION_STRING,	   [2] = ANNOTATION_MAP,	   [3] = ANNOTATION_LIST,
		[4] = ANNOTATION_STRING,	   [5] = ANNOTATION_DECIMAL,   [6] = ANNOTATION_DATE,
		[7] = ANNOTATION_TIME,		   [8] = ANNOTATION_TIMESTAMP, [10] = ANNOTATION_SIGNED,
		[11] = ANNOTATION_ALWAYS_NULL, [12] = ANNOTATION_STRING,   [14] = ANNOTATION_UUID,
		[15] = ANNOTATION_FLOAT16,	   [16] = ANNOTATION_VARIANT,
	};
	Annotation annotation = {0};

	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		annotation =
			(Annotation){.kind = id > 0 && id < COUNT_OF(kinds) ? kinds[id] : ANNOTATION_OTHER};
		parse_annotation_parameters(thrift, &annotation);
	}
	return annotation;
}

static void
parse_element(Thrift *thrift, SchemaNode *node)
{
	Annotation logical = {0};
	int32_t physical = PHYSICAL_GROUP;
	int32_t repetition = REPETITION_REQUIRED;

	node->field_id = NO_FIELD_ID;
	for (int id = thrift_enter(thrift); thrift_next_field(thrift, &id);)
	{
		if (id == 1)
			physical = thrift_int32(thrift);
		else if (id == 2)
			node->fixed_length = thrift_int32(thrift);
		else if (id == 3)
			repetition = thrift_int32(thrift);
		else if (id == 4)
			node->name = thrift_binary(thrift);
		else if (id == 5)
			node->nchildren = thrift_int32(thrift);
		else if (id == 6)
			node->annotation = annotation_of_converted_type(thrift_int32(thrift));
		else if (id == 7 && node->annotation.kind == ANNOTATION_DECIMAL)
			node->annotation.scale = thrift_int32(thrift);
		else if (id == 8 && node->annotation.kind == ANNOTATION_DECIMAL)
			node->annotation.precision = thrift_int32(thrift);
		else if (id == 9)
			node->field_id = thrift_int32(thrift);
		else if (id == 10)
			logical = parse_logical_type(thrift);
		else
			thrift_skip(thrift);
	}

	require_intact(!thrift->broken && node->name.data && physical >= 0 &&
					   physical <= PHYSICAL_GROUP && repetition >= 0 &&
					   repetition <= REPETITION_REPEATED &&
					   (physical != PHYSICAL_FIXED || node->fixed_length > 0),
				   "invalid element in a Parquet schema");
	node->physical = node->nchildren > 0 ? PHYSICAL_GROUP : physical;
	node->repetition = repetition;
	if (logical.kind != ANNOTATION_NONE)
		node->annotation = logical;
}

static void
parse_node(SchemaParser *parser, SchemaNode *node, const SchemaNode *parent, int depth)
{
	if (depth > MAX_GROUP_DEPTH)
		fail(FAIL_LIMIT, "a Parquet schema is nested more than %d levels deep", MAX_NESTING);
	require_intact(thrift_next_item(parser->thrift, &parser->elements),
				   "a Parquet schema is cut short");
	parse_element(parser->thrift, node);

	if (parent)
	{
		node->definition_level =
			parent->definition_level + (node->repetition != REPETITION_REQUIRED);
		node->repetition_level =
			parent->repetition_level + (node->repetition == REPETITION_REPEATED);
	}
	else
	{
		/* What the root says of itself means nothing. */
		*node = (SchemaNode){
			.name = node->name, .physical = PHYSICAL_GROUP, .nchildren = node->nchildren};
	}

	require_intact(node->nchildren >= 0 && node->nchildren <= parser->unclaimed &&
					   (node->nchildren > 0 || node->physical != PHYSICAL_GROUP || !parent),
				   "a group in a Parquet schema has an impossible number of fields");
	if (node->physical != PHYSICAL_GROUP)
	{
		node->column = parser->ncolumns++;
		return;
	}
	parser->unclaimed -= node->nchildren;
	node->children = mem_new_array(SchemaNode, node->nchildren);
	for (int i = 0; i < node->nchildren; i++)
		parse_node(parser, &node->children[i], node, depth + 1);
}

const SchemaNode *
parquet_schema_parse(Thrift *thrift, int *ncolumns)
{
	SchemaParser parser = {.thrift = thrift, .elements = thrift_list(thrift)};
	SchemaNode *root = mem_new(SchemaNode);

	if (parser.elements.count <= MAX_NODES)
	{
		parser.unclaimed = parser.elements.count - 1;
		parse_node(&parser, root, NULL, 0);
	}
	if (parser.elements.count > MAX_NODES || parser.ncolumns > MAX_FIELDS)
		fail(FAIL_LIMIT, "a Parquet file has more than %d columns", MAX_FIELDS);
	require_intact(parser.unclaimed == 0, "a Parquet schema has elements outside its root");
	*ncolumns = parser.ncolumns;
	return root;
}

const SchemaNode *
parquet_find_child(const SchemaNode *group, const char *name, int from)
{
	Bytes wanted = bytes_of_string(name);

	for (int i = 0; i < group->nchildren; i++)
	{
		const SchemaNode *child = &group->children[(from + i) % group->nchildren];

		if (bytes_equal(child->name, wanted))
			return child;
	}
	return NULL;
}

/* The format's rules for lists that were written before it had three levels. */
static bool
repeated_node_is_element(const SchemaNode *list, const SchemaNode *repeated)
{
	Bytes name = repeated->name;

	if (repeated->nchildren != 1 || repeated->children[0].repetition == REPETITION_REPEATED ||
		bytes_equal(name, bytes_of_string("array")))
		return true;
	return bytes_start_with(name, list->name) &&
		   bytes_equal(bytes_of(name.data + list->name.length, name.length - list->name.length),
					   bytes_of_string("_tuple"));
}

bool
parquet_list_layout(const SchemaNode *node, bool as_element, bool is_map, ListLayout *layout)
{
	if (node->repetition == REPETITION_REPEATED && !as_element)
		*layout = (ListLayout){node, node};
	else if (node->nchildren == 1 && node->children[0].repetition == REPETITION_REPEATED)
	{
		const SchemaNode *repeated = &node->children[0];
		bool is_element = is_map || repeated_node_is_element(node, repeated);

		*layout = (ListLayout){repeated, is_element ? repeated : &repeated->children[0]};
	}
	else
		return false;
	return !is_map || layout->element->nchildren == 2;
}

static const DataType *
suggest_integer_type(const SchemaNode *node)
{
	int bits = node->physical == PHYSICAL_INT64 ? 64 : 32;

	if (bits == 32 && (node->annotation.precision == 8 || node->annotation.precision == 16))
		bits = node->annotation.precision;
	if (node->annotation.kind == ANNOTATION_UNSIGNED)
		bits *= 2;
	if (bits > 64)
		return type_decimal(20, 0);
	return type_scalar(bits == 8	? TYPE_TINYINT
					   : bits == 16 ? TYPE_SMALLINT
					   : bits == 32 ? TYPE_INT
									: TYPE_BIGINT);
}

static const DataType *
suggest_column_type(const SchemaNode *node)
{
	const Annotation *annotation = &node->annotation;

	switch (annotation->kind)
	{
		case ANNOTATION_STRING:
			return type_scalar(TYPE_VARCHAR);
		case ANNOTATION_DECIMAL:
			return type_decimal(annotation->precision, annotation->scale);
		case ANNOTATION_DATE:
			return type_scalar(TYPE_DATE);
		case ANNOTATION_TIME:
			return type_sized(TYPE_TIME, annotation->precision);
		case ANNOTATION_TIMESTAMP:
			return type_sized(annotation->is_instant ? TYPE_TIMESTAMP_LTZ : TYPE_TIMESTAMP,
							  annotation->precision);
		case ANNOTATION_FLOAT16:
			return type_scalar(TYPE_FLOAT);
		default:
			break;
	}

	switch (node->physical)
	{
		case PHYSICAL_BOOLEAN:
			return type_scalar(TYPE_BOOLEAN);
		case PHYSICAL_INT32:
		case PHYSICAL_INT64:
			return suggest_integer_type(node);
		case PHYSICAL_INT96:
			return type_sized(TYPE_TIMESTAMP, 9);
		case PHYSICAL_FLOAT:
			return type_scalar(TYPE_FLOAT);
		case PHYSICAL_DOUBLE:
			return type_scalar(TYPE_DOUBLE);
		case PHYSICAL_FIXED:
			return type_sized(TYPE_BINARY, node->fixed_length);
		default:
			return type_scalar(TYPE_VARBINARY);
	}
}

const DataType *
parquet_suggest_type(const SchemaNode *node, bool as_element)
{
	AnnotationKind kind = node->annotation.kind;
	bool is_bare_list = node->repetition == REPETITION_REPEATED && !as_element;
	ListLayout layout;

	if (!is_bare_list && kind == ANNOTATION_MAP &&
		parquet_list_layout(node, as_element, true, &layout))
		return type_map(parquet_suggest_type(&layout.element->children[0], false),
						parquet_suggest_type(&layout.element->children[1], false));
	if ((is_bare_list || kind == ANNOTATION_LIST || kind == ANNOTATION_MAP) &&
		parquet_list_layout(node, as_element, false, &layout))
		return type_array(parquet_suggest_type(layout.element, layout.element == layout.repeated));
	if (node->physical != PHYSICAL_GROUP)
		return suggest_column_type(node);
	return kind == ANNOTATION_VARIANT ? type_variant() : parquet_suggest_row_type(node);
}

const DataType *
parquet_suggest_row_type(const SchemaNode *group)
{
	Field *fields = mem_new_array(Field, group->nchildren);

	for (int i = 0; i < group->nchildren; i++)
	{
		fields[i] = (Field){
			.id = group->children[i].field_id,
			.name = string_of_bytes(group->children[i].name),
			.type = parquet_suggest_type(&group->children[i], false),
		};
	}
	return type_row(fields, group->nchildren);
}

void
parquet_fail_mismatch(const SchemaNode *node, const DataType *type)
{
	fail(FAIL_DAMAGED, "Parquet field \"%s\" of type %s cannot be read as %s",
		 string_of_bytes(node->name), type_name(parquet_suggest_type(node, false)),
		 type_name(type));
}
