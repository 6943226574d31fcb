/*
 * xml.h
 *	  The small XML documents of object stores and credential services.
 *
 * Attributes are dropped, and so is the text of an element that has children.
 */
#ifndef PAIMON_XML_H
#define PAIMON_XML_H

#include "base/base.h"
#include "base/bounds.h"

#define MAX_XML_BYTES (16 * MIB)

typedef struct XmlElement XmlElement;

struct XmlElement
{
	const char *name;
	const char *text;
	XmlElement *parent;
	XmlElement *first_child;
	XmlElement *next;
};

/* The root; NULL if the text is malformed or too long, or declares a document type. */
extern const XmlElement *xml_parse(Bytes text);

/* The first child of that name, and its text.  NULL if there is none, or no parent. */
extern const XmlElement *xml_child(const XmlElement *parent, const char *name);
extern const char *xml_child_text(const XmlElement *parent, const char *name);

extern char *xml_escape(const char *text);

/* Milliseconds since 1970 of a time such as 2026-01-31T12:00:00.000Z; 0 for NULL or bad text. */
extern int64_t iso_time_millis(const char *text);

#endif /* PAIMON_XML_H */
