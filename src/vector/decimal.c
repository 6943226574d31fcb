/*
 * decimal.c
 *	  Decimals, held as unscaled 128-bit integers.
 */
#include "vector/decimal.h"

#include "base/error.h"
#include "base/memory.h"
#include "vector/type.h"

Int128
power_of_ten(int exponent)
{
	static Int128 powers[MAX_DECIMAL_PRECISION + 1];

	if (UNLIKELY(powers[0] == 0))
	{
		powers[0] = 1;
		for (int i = 1; i <= MAX_DECIMAL_PRECISION; i++)
			powers[i] = powers[i - 1] * 10;
	}
	return powers[exponent];
}

Int128
decimal_from_big_endian(Bytes bytes)
{
	require_intact(bytes.length > 0, "a decimal has no bytes");

	Int128 value = bytes.data[0] < 0x80 ? 0 : -1;

	for (size_t i = 0; i < bytes.length; i++)
	{
		require_intact(value >> 119 == 0 || value >> 119 == -1, "a decimal has too many digits");
		value = (Int128) ((UInt128) value << 8 | bytes.data[i]);
	}
	return value;
}

Bytes
decimal_to_big_endian(Int128 value, uint8_t *room)
{
	uint8_t *end = room + sizeof(value);
	uint8_t *start = end;

	for (; value != (int8_t) value; value >>= 8)
		*--start = (uint8_t) value;
	*--start = (uint8_t) value;
	return bytes_of(start, end - start);
}

bool
decimal_rescale(Int128 value, int64_t from_scale, int64_t to_scale, Int128 *result)
{
	int64_t gained = to_scale - from_scale;

	if (value == 0 || gained < -MAX_DECIMAL_PRECISION)
	{
		*result = 0;
		return true;
	}
	if (gained >= 0)
		return gained <= MAX_DECIMAL_PRECISION &&
			   !__builtin_mul_overflow(value, power_of_ten((int) gained), result);

	Int128 divisor = power_of_ten((int) -gained);

	*result = value / divisor;
	if (decimal_magnitude(value % divisor) >= (UInt128) divisor / 2)
		*result += value < 0 ? -1 : 1;
	return true;
}

char *
decimal_format(Int128 value, int scale)
{
	size_t size = MAX_DECIMAL_PRECISION + scale + sizeof("-0.");
	char *text = mem_alloc(size);
	char *start = text + size;
	UInt128 rest = decimal_magnitude(value);

	*--start = '\0';
	for (int place = 0; rest != 0 || place <= scale; place++)
	{
		if (place == scale && scale > 0)
			*--start = '.';
		*--start = (char) ('0' + rest % 10);
		rest /= 10;
	}
	if (value < 0)
		*--start = '-';
	return memmove(text, start, text + size - start);
}

const DataType *
decimal_type_in(Storage storage, int scale)
{
	static DataType types[2][MAX_DECIMAL_PRECISION + 1];
	bool wide = storage == STORAGE_INT128;
	DataType *type = &types[wide][scale];

	*type = (DataType){
		.kind = TYPE_DECIMAL,
		.storage = storage,
		.precision = wide ? MAX_DECIMAL_PRECISION : MAX_NARROW_PRECISION,
		.scale = scale,
	};
	return type;
}
