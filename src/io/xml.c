/*
 * xml.c
 *	  XML documents, by expat.
 *
 * An error must not unwind through expat, so all memory is allocated first.
 * Without a document type there are no entities, and a tree's names and texts
 * are no longer than its source.
 */
#include "io/xml.h"

#include <expat.h>

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/memory.h"
#include "base/text.h"

typedef struct TreeBuilder
{
	XML_Parser parser;
	XmlElement *elements;
	size_t count;
	size_t capacity;
	char *free_text;
	char *text_end;
	XmlElement *open;	/* the innermost unfinished element */
	XmlElement *closed; /* its last finished child */
	bool has_failed;
} TreeBuilder;

static bool
require(TreeBuilder *builder, bool condition)
{
	if (!condition && !builder->has_failed)
	{
		builder->has_failed = true;
		XML_StopParser(builder->parser, XML_FALSE);
	}
	return !builder->has_failed;
}

static void
keep_text(TreeBuilder *builder, const char *text, size_t length)
{
	if (require(builder, length <= (size_t) (builder->text_end - builder->free_text)))
		builder->free_text = (char *) memcpy(builder->free_text, text, length) + length;
}

static void
start_element(void *arg, const char *name, const char **attributes)
{
	TreeBuilder *builder = arg;

	if (!require(builder, builder->count < builder->capacity))
		return;

	XmlElement *element = &builder->elements[builder->count++];

	element->name = builder->free_text;
	keep_text(builder, name, strlen(name) + 1);
	element->text = builder->free_text;
	element->parent = builder->open;
	if (builder->closed)
		builder->closed->next = element;
	else if (builder->open)
		builder->open->first_child = element;
	builder->open = element;
	builder->closed = NULL;
}

static void
end_element(void *arg, const char *name)
{
	TreeBuilder *builder = arg;
	XmlElement *element = builder->open;

	if (builder->has_failed)
		return;
	if (element->first_child)
		element->text = "";
	else
		keep_text(builder, "", 1);
	builder->closed = element;
	builder->open = element->parent;
}

static void
add_text(void *arg, const char *text, int length)
{
	keep_text(arg, text, length);
}

static void
refuse_doctype(void *arg, const char *name, const char *system, const char *public, int has_subset)
{
	require(arg, false);
}

const XmlElement *
xml_parse(Bytes text)
{
	TreeBuilder builder = {0};

	if (text.length > MAX_XML_BYTES)
		return NULL;

	/* The shortest element, <a/>, has four bytes. */
	for (size_t i = 0; i + 1 < text.length; i++)
		builder.capacity += text.data[i] == '<' && text.data[i + 1] != '/';
	builder.capacity = LESSER(builder.capacity, text.length / 4);
	builder.elements = mem_new_array(XmlElement, builder.capacity);
	builder.free_text = mem_alloc(text.length);
	builder.text_end = builder.free_text + text.length;

	/* A store keeps a slow reply alive with blanks, even before the declaration. */
	while (text.length > 0 && ascii_is_blank(text.data[0]))
		text = bytes_of(text.data + 1, text.length - 1);

	builder.parser = XML_ParserCreate("UTF-8");
	if (builder.parser == NULL)
		return NULL;
	XML_SetUserData(builder.parser, &builder);
	XML_SetElementHandler(builder.parser, start_element, end_element);
	XML_SetCharacterDataHandler(builder.parser, add_text);
	XML_SetStartDoctypeDeclHandler(builder.parser, refuse_doctype);

	bool is_parsed = XML_Parse(builder.parser, (const char *) text.data, (int) text.length,
							   XML_TRUE) == XML_STATUS_OK;

	XML_ParserFree(builder.parser);
	return is_parsed && !builder.has_failed ? builder.elements : NULL;
}

const XmlElement *
xml_child(const XmlElement *parent, const char *name)
{
	const XmlElement *child = parent ? parent->first_child : NULL;

	while (child && strcmp(child->name, name) != 0)
		child = child->next;
	return child;
}

const char *
xml_child_text(const XmlElement *parent, const char *name)
{
	const XmlElement *child = xml_child(parent, name);

	return child ? child->text : NULL;
}

char *
xml_escape(const char *text)
{
	ByteBuffer escaped = {0};

	for (; *text; text++)
	{
		if (strchr("<>&", *text))
			buffer_append_format(&escaped, "&#%d;", *text);
		else
			buffer_append_byte(&escaped, *text);
	}
	return buffer_string(&escaped);
}

/* Takes that many digits, and then the separator unless that is 0.  -1 if they are not there. */
static int
take_number(const char **text, int digits, char separator)
{
	int number = 0;

	for (; digits > 0; digits--)
	{
		if (!ascii_is_digit(**text))
			return -1;
		number = number * 10 + (*(*text)++ - '0');
	}
	if (separator && **text != separator)
		return -1;
	*text += separator != '\0';
	return number;
}

int64_t
iso_time_millis(const char *text)
{
	if (text == NULL)
		return 0;

	int year = take_number(&text, 4, '-');
	int month = take_number(&text, 2, '-');
	int day = take_number(&text, 2, 'T');
	int hour = take_number(&text, 2, ':');
	int minute = take_number(&text, 2, ':');
	int second = take_number(&text, 2, '\0');
	CivilDate date = {year, month, day};
	TimeZone zone = {0};
	int millis = 0;

	if (*text == '.')
	{
		for (int scale = 100; ascii_is_digit(*++text); scale /= 10)
			millis += (*text - '0') * scale;
	}
	if (year < 0 || hour < 0 || minute < 0 || second < 0 || !civil_is_valid(date) ||
		((*text == '+' || *text == '-') && !timezone_find(text, &zone)))
		return 0;
	return civil_to_days(date) * MILLIS_PER_DAY +
		   (hour * 3600 + minute * 60 + second - zone.fixed_offset) * MILLIS_PER_SECOND + millis;
}
