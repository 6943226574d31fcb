/*
 * base.h
 *	  Definitions that every layer uses.
 *
 * No header under base/ but compat.h includes the server's.  Only the pg_*.c
 * files call into it, so a plain program can supply those and link the rest.
 */
#ifndef PAIMON_BASE_H
#define PAIMON_BASE_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || !defined(__SIZEOF_INT128__)
#error "paimon_fdw needs a 64-bit little-endian platform"
#endif

#define NORETURN __attribute__((noreturn))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define PRINTF_LIKE(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
#define UNLIKELY(condition) __builtin_expect((condition) != 0, 0)
#define COUNT_OF(array) ((int) (sizeof(array) / sizeof((array)[0])))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

/* Arenas align to 8 bytes only, so the compiler must not assume 16. */
typedef __int128 Int128 __attribute__((aligned(8)));
typedef unsigned __int128 UInt128 __attribute__((aligned(8)));

/* A borrowed run of bytes, not terminated. */
typedef struct Bytes
{
	const uint8_t *data;
	size_t length;
} Bytes;

static inline Bytes
bytes_of(const void *data, size_t length)
{
	return (Bytes){data, length};
}

static inline Bytes
bytes_of_string(const char *string)
{
	return bytes_of(string, strlen(string));
}

static inline bool
bytes_equal(Bytes a, Bytes b)
{
	return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

/* Unsigned byte order, in which a prefix comes first. */
static inline int
bytes_compare(Bytes a, Bytes b)
{
	size_t common = LESSER(a.length, b.length);
	int order = common == 0 ? 0 : memcmp(a.data, b.data, common);

	return order != 0 ? order : THREE_WAY(a.length, b.length);
}

static inline bool
bytes_start_with(Bytes bytes, Bytes prefix)
{
	return bytes.length >= prefix.length &&
		   bytes_equal(bytes_of(bytes.data, prefix.length), prefix);
}

/* Division that rounds down, and its remainder, for a positive divisor. */
static inline int64_t
floor_div(int64_t dividend, int64_t divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

static inline int64_t
floor_mod(int64_t dividend, int64_t divisor)
{
	int64_t remainder = dividend % divisor;

	return remainder < 0 ? remainder + divisor : remainder;
}

static inline Int128
floor_div_wide(Int128 dividend, int64_t divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

#endif /* PAIMON_BASE_H */
