/*
 * field.c
 *	  Matching a wanted type to a file's schema, and assembling its vectors.
 *
 * The levels of any one column under a struct or list tell where that is NULL
 * and how long it is.  So a field reads its children first, and takes its own
 * shape from the levels that one of them passes up.
 */
#include "format/parquet/field.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "format/parquet/levels.h"
#include "format/parquet/shredding.h"

typedef enum FieldKind
{
	FIELD_ABSENT,
	FIELD_COLUMN,
	FIELD_STRUCT,
	FIELD_LIST,
	FIELD_SHREDDED, /* a VARIANT, made from its one child */
} FieldKind;

/* An entry starts a slot if its repetition level is at most this, and its definition at least. */
typedef struct SlotLevels
{
	int repetition;
	int definition;
} SlotLevels;

struct FieldReader
{
	FieldKind kind;
	const DataType *type;
	SlotLevels slots;
	int present_level; /* the definition level from which a slot is not NULL */

	ColumnReader *column; /* FIELD_COLUMN; or one read for its levels, if no child gives any */
	FieldReader **children;
	int nchildren;
	const Shredding *shredding;

	/* A member of a struct may be read ahead of it. Columns cannot go back, so that is kept. */
	uint64_t batch_id; /* for which this field was last asked for, or 0 */
	const Vector *kept;
	Levels kept_levels;

	Vector vector;
	ByteBuffer nulls;
	ByteBuffer spans;
};

static FieldReader *bind_field(RowReader *row, const SchemaNode *node, bool as_element,
							   const DataType *type, SlotLevels slots);

static ColumnReader *
add_column(RowReader *row, const SchemaNode *node, const DataType *type, int slot_level)
{
	ColumnReader *column = column_reader_create(row->file, node, type, slot_level);

	*array_push(row->columns, row->ncolumns) = column;
	return column;
}

static ColumnReader *
add_column_for_levels(RowReader *row, const SchemaNode *node)
{
	while (node->physical == PHYSICAL_GROUP)
		node = &node->children[0];
	return add_column(row, node, parquet_suggest_type(node, true), node->definition_level);
}

/* A map's key and value go by position, since their names vary. */
static FieldReader **
bind_members(RowReader *row, const SchemaNode *group, const DataType *type, bool by_position,
			 SlotLevels slots)
{
	FieldReader **members = mem_new_array(FieldReader *, type->nfields);
	int from = 0;

	for (int i = 0; i < type->nfields; i++)
	{
		const SchemaNode *child = by_position
									  ? &group->children[i]
									  : parquet_find_child(group, type->fields[i].name, from);

		check_interrupts();
		if (child)
			from = (int) (child - group->children) + 1;
		members[i] = bind_field(row, child, false, type->fields[i].type, slots);
	}
	return members;
}

static FieldReader *
new_field(FieldKind kind, const DataType *type, SlotLevels slots)
{
	FieldReader *field = mem_new(FieldReader);

	field->kind = kind;
	field->type = type;
	field->slots = slots;
	field->vector.type = type;
	return field;
}

static FieldReader *
new_parent(RowReader *row, const SchemaNode *node, const DataType *type, SlotLevels slots,
		   int present_level, FieldReader **children)
{
	bool is_list = type->storage == STORAGE_LIST;
	FieldReader *field = new_field(is_list ? FIELD_LIST : FIELD_STRUCT, type, slots);
	bool has_levels = false;

	field->present_level = present_level;
	field->children = children;
	field->nchildren = is_list ? 1 : type->nfields;
	field->vector.children = mem_new_array(Vector *, field->nchildren);
	field->nulls = buffer_create(0);
	field->spans = buffer_create(0);
	for (int i = 0; i < field->nchildren; i++)
		has_levels |= children[i]->kind != FIELD_ABSENT;
	if (!has_levels)
		field->column = add_column_for_levels(row, node);
	return field;
}

static FieldReader *
bind_struct(RowReader *row, const SchemaNode *node, const DataType *type, bool by_position,
			SlotLevels slots)
{
	return new_parent(row, node, type, slots, node->definition_level,
					  bind_members(row, node, type, by_position, slots));
}

static FieldReader *
bind_list(RowReader *row, const SchemaNode *node, bool as_element, const DataType *type,
		  SlotLevels slots)
{
	ListLayout layout;

	if (!parquet_list_layout(node, as_element, type_is_map(type), &layout))
		parquet_fail_mismatch(node, type);

	SlotLevels inner = {layout.repeated->repetition_level, layout.repeated->definition_level};
	FieldReader **element = mem_new(FieldReader *);

	*element = type_is_map(type)
				   ? bind_struct(row, layout.element, type->element, true, inner)
				   : bind_field(row, layout.element, layout.element == layout.repeated,
								type->element, inner);
	return new_parent(row, node, type, slots, inner.definition - 1, element);
}

static FieldReader *
bind_variant(RowReader *row, const SchemaNode *node, const DataType *type, SlotLevels slots)
{
	if (!parquet_find_child(node, "typed_value", 0))
	{
		if (!parquet_find_child(node, "value", 0) || !parquet_find_child(node, "metadata", 0))
			parquet_fail_mismatch(node, type);
		return bind_struct(row, node, type, false, slots);
	}

	FieldReader *field = new_field(FIELD_SHREDDED, type, slots);
	const DataType *stored = parquet_suggest_row_type(node);

	field->shredding = shredding_create(stored);
	field->children = mem_new(FieldReader *);
	field->children[0] = bind_struct(row, node, stored, false, slots);
	return field;
}

static FieldReader *
bind_field(RowReader *row, const SchemaNode *node, bool as_element, const DataType *type,
		   SlotLevels slots)
{
	bool is_bare_list = node && node->repetition == REPETITION_REPEATED && !as_element;

	if (!node || (node->annotation.kind == ANNOTATION_ALWAYS_NULL && !is_bare_list))
		return new_field(FIELD_ABSENT, type, slots);
	if (type->storage == STORAGE_LIST)
		return bind_list(row, node, as_element, type, slots);
	if (is_bare_list || (node->physical == PHYSICAL_GROUP) != (type->storage == STORAGE_STRUCT) ||
		node->annotation.kind == ANNOTATION_LIST || node->annotation.kind == ANNOTATION_MAP)
		parquet_fail_mismatch(node, type);
	if (type->kind == TYPE_VARIANT)
		return bind_variant(row, node, type, slots);
	if (type->storage == STORAGE_STRUCT)
		return bind_struct(row, node, type, false, slots);

	FieldReader *field = new_field(FIELD_COLUMN, type, slots);

	field->column = add_column(row, node, type, slots.definition);
	return field;
}

RowReader
row_reader_create(const Footer *footer, const DataType *row_type)
{
	RowReader row = {.file = footer->file};

	row.fields = bind_members(&row, footer->root, row_type, false, (SlotLevels){0, 0});
	return row;
}

static inline bool
starts_slot(SlotLevels slots, const Levels *levels, int entry)
{
	return levels->definition[entry] >= slots.definition &&
		   (!levels->repetition || levels->repetition[entry] <= slots.repetition);
}

/* Sets the length and null flags of a struct or list. */
static void
shape_slots(FieldReader *field, const Levels *levels)
{
	uint8_t *nulls = buffer_reserve(&field->nulls, levels->count);
	int length = 0;

	/* Outside lists every entry is a slot, and a plain loop is several times as fast. */
	if (!levels->repetition && field->slots.definition == 0)
	{
		length = levels->count;
		levels_to_nulls(levels->definition, length, 0, field->present_level, nulls);
	}
	for (int i = length; i < levels->count; i++)
	{
		nulls[length] = levels->definition[i] < field->present_level;
		length += starts_slot(field->slots, levels, i);
	}
	field->vector.length = length;
	field->vector.nulls = memchr(nulls, 1, length) ? nulls : NULL;
	field->vector.values =
		buffer_reserve(&field->spans, length * storage_width(field->type->storage));
}

/* Sets a list's spans, and returns the number of its elements. */
static int
shape_spans(FieldReader *field, const Levels *levels)
{
	SlotLevels element_slots = field->children[0]->slots;
	ListSpan *spans = field->vector.values;
	int nspans = 0;
	int nelements = 0;

	for (int i = 0; i < levels->count; i++)
	{
		if (starts_slot(field->slots, levels, i))
			spans[nspans++].start = nelements;
		nelements += starts_slot(element_slots, levels, i);
	}
	for (int i = 0; i < nspans; i++)
		spans[i].count = (i + 1 < nspans ? spans[i + 1].start : nelements) - spans[i].start;
	return nelements;
}

/* Also gives the levels of some column in the field, which must not be absent. */
static const Vector *
read_nested(FieldReader *field, int64_t first_row, int nrows, Levels *levels)
{
	Vector **children = field->vector.children;

	if (field->kind == FIELD_SHREDDED)
	{
		const Vector *stored = read_nested(field->children[0], first_row, nrows, levels);

		return shredding_assemble(field->shredding, stored, (Selection){NULL, stored->length},
								  field->type);
	}
	if (field->column)
	{
		const Vector *values = column_reader_read_nested(field->column, first_row, nrows, levels);

		if (field->kind == FIELD_COLUMN)
			return values;
	}

	/* Backwards, to end with the levels of a map's keys, which are the simplest. */
	for (int i = field->nchildren - 1; i >= 0; i--)
	{
		FieldReader *child = field->children[i];

		if (child->kept && child->batch_id == field->batch_id)
		{
			children[i] = (Vector *) child->kept;
			*levels = child->kept_levels;
		}
		else if (child->kind != FIELD_ABSENT)
			children[i] = (Vector *) read_nested(child, first_row, nrows, levels);
	}
	shape_slots(field, levels);

	int length = field->kind == FIELD_LIST ? shape_spans(field, levels) : field->vector.length;

	for (int i = 0; i < field->nchildren; i++)
	{
		if (field->children[i]->kind == FIELD_ABSENT)
			children[i] = vector_of_nulls(field->children[i]->type, length);
		require_intact(children[i]->length == length,
					   "the columns of a nested Parquet field disagree about its shape");
	}
	return &field->vector;
}

const Vector *
field_reader_read_member(FieldReader *field, int member, const BatchReader *batch,
						 int64_t first_row)
{
	FieldReader *child = field->kind == FIELD_STRUCT ? field->children[member] : NULL;

	if (!child || child->kind == FIELD_ABSENT)
		return NULL;
	if (child->batch_id != batch->batch_id)
	{
		child->kept = read_nested(child, first_row, batch->nrows, &child->kept_levels);
		child->batch_id = batch->batch_id;
		require_intact(child->kept->length == batch->nrows,
					   "the columns of a nested Parquet field disagree about its shape");
	}
	return child->kept;
}

const Vector *
field_reader_read(FieldReader *field, const BatchReader *batch, int64_t first_row)
{
	int nrows = batch->nrows;
	Selection selection = batch->selection;
	Levels levels = {0};

	field->batch_id = batch->batch_id;
	if (field->kind == FIELD_COLUMN)
		return column_reader_read(field->column, first_row, nrows, selection);
	if (field->kind == FIELD_ABSENT)
		return vector_of_nulls(field->type, nrows);
	if (field->kind == FIELD_SHREDDED)
		return shredding_assemble(field->shredding,
								  read_nested(field->children[0], first_row, nrows, &levels),
								  selection, field->type);
	return read_nested(field, first_row, nrows, &levels);
}

bool
field_reader_is_absent(const FieldReader *field)
{
	return field->kind == FIELD_ABSENT;
}

ColumnReader *
field_reader_column(const FieldReader *field)
{
	return field->kind == FIELD_COLUMN ? field->column : NULL;
}
