/*
 * type.h
 *	  Paimon's data types, and how their values are held in memory.
 */
#ifndef PAIMON_TYPE_H
#define PAIMON_TYPE_H

#include "base/base.h"

/* The length of STRING and BYTES. */
#define UNBOUNDED_LENGTH INT32_MAX

#define MAX_DECIMAL_PRECISION 38
#define UUID_BYTES 16

/*
 * The precision of a computed DECIMAL whose form is chosen batch by batch. Each
 * vector's own type says which it has: a DECIMAL of the same scale in 64 or 128
 * bits, or TYPE_DATUM if some value fits neither.
 */
#define VARYING_PRECISION (MAX_DECIMAL_PRECISION + 1)

/* The id of a field that no schema lists, such as a map's key. */
#define NO_FIELD_ID (-1)

typedef enum TypeKind
{
	TYPE_BOOLEAN,
	TYPE_TINYINT,
	TYPE_SMALLINT,
	TYPE_INT,
	TYPE_BIGINT,
	TYPE_FLOAT,
	TYPE_DOUBLE,
	TYPE_DECIMAL,
	TYPE_CHAR,
	TYPE_VARCHAR,
	TYPE_BINARY,
	TYPE_VARBINARY,
	TYPE_BLOB,
	TYPE_DATE,
	TYPE_TIME,
	TYPE_TIMESTAMP,
	TYPE_TIMESTAMP_LTZ,
	TYPE_ARRAY,
	TYPE_VECTOR,
	TYPE_MAP,
	TYPE_MULTISET,
	TYPE_ROW,
	TYPE_VARIANT,
	TYPE_GEOSPATIAL, /* GEOMETRY and GEOGRAPHY, as well-known binary */
	TYPE_UUID,		 /* Iceberg's, in 16 bytes */
	TYPE_MICRO_TIME, /* Iceberg's time of day, in microseconds */
	TYPE_JSON,		 /* not one of Paimon's: JSON text in a listing */
	TYPE_DATUM,		 /* nor this: a value in the server's own form; see datum_vector.h */
} TypeKind;

typedef enum Storage
{
	STORAGE_BOOLEAN, /* uint8_t, 0 or 1 */
	STORAGE_INT32,	 /* TINYINT to INT; DATE in days; TIME in milliseconds */
	STORAGE_INT64,	 /* BIGINT; DECIMAL to 18 digits, unscaled; timestamps to 6, in microseconds */
	STORAGE_INT128,	 /* wider DECIMALs, unscaled; finer timestamps, in nanoseconds */
	STORAGE_FLOAT,
	STORAGE_DOUBLE,
	STORAGE_BYTES,	/* Bytes; a string need not be valid UTF-8 */
	STORAGE_LIST,	/* ListSpan, into one child vector */
	STORAGE_STRUCT, /* nothing but a child vector for each field */
} Storage;

typedef struct DataType DataType;

typedef struct Field
{
	int32_t id;
	const char *name;
	const DataType *type;
	const char *description;   /* may be NULL */
	const char *default_value; /* may be NULL */
} Field;

/*
 * A MAP is a list of ROW(key, value), and a MULTISET one whose values are INT
 * counts.  A VARIANT is a struct of the binary fields value and metadata.
 */
struct DataType
{
	TypeKind kind;
	Storage storage;
	bool not_null;
	int32_t precision; /* digits; or the length of a string, binary or VECTOR */
	int32_t scale;
	const DataType *element; /* STORAGE_LIST */
	const Field *fields;	 /* STORAGE_STRUCT */
	int nfields;
};

/* Every constructor gives a nullable type.  The first takes STRING for VARCHAR, and so on. */
extern DataType *type_scalar(TypeKind kind);
extern DataType *type_sized(TypeKind kind, int64_t precision);
extern DataType *type_decimal(int64_t precision, int64_t scale);
extern DataType *type_array(const DataType *element);
extern DataType *type_map(const DataType *key, const DataType *value);
extern DataType *type_row(const Field *fields, int nfields); /* borrows the fields */
extern DataType *type_variant(void);

/* Position of the field in a struct, or -1. */
extern int type_find_field(const DataType *row, const char *name);
extern int type_find_field_id(const DataType *row, int32_t id);

/* For each field of one struct, the position in the other of the field with its id, or -1. */
extern int *type_positions(const DataType *row, const DataType *other);

/* Compares nested field ids and names too, but not nullability. */
extern bool type_equal(const DataType *a, const DataType *b);

/* As Paimon spells it, without NOT NULL. */
extern const char *type_name(const DataType *type);

/* Bytes that one value takes in a vector. */
extern size_t storage_width(Storage storage);

static inline bool
type_is_integer(const DataType *type)
{
	return type->kind >= TYPE_TINYINT && type->kind <= TYPE_BIGINT;
}

static inline int
type_integer_bits(const DataType *type)
{
	return 8 << (type->kind - TYPE_TINYINT);
}

static inline bool
type_is_floating(const DataType *type)
{
	return type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE;
}

static inline bool
type_is_string(const DataType *type)
{
	return type->kind == TYPE_CHAR || type->kind == TYPE_VARCHAR;
}

static inline bool
type_is_binary(const DataType *type)
{
	return type->kind == TYPE_BINARY || type->kind == TYPE_VARBINARY;
}

static inline bool
type_is_timestamp(const DataType *type)
{
	return type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_LTZ;
}

static inline bool
type_is_varying(const DataType *type)
{
	return type->kind == TYPE_DECIMAL && type->precision == VARYING_PRECISION;
}

static inline bool
type_is_map(const DataType *type)
{
	return type->kind == TYPE_MAP || type->kind == TYPE_MULTISET;
}

static inline bool
type_is_nested(const DataType *type)
{
	return type->storage == STORAGE_LIST || type->storage == STORAGE_STRUCT;
}

/* Nanoseconds in the unit that a timestamp type counts in. */
static inline int64_t
type_timestamp_unit(const DataType *type)
{
	return type->storage == STORAGE_INT128 ? 1 : 1000;
}

#endif /* PAIMON_TYPE_H */
