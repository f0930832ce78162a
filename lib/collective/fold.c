#include "collective/fold.h"

#include <math.h>
#include <string.h>

#define TILE_BYTES 4096 /* stays in the first cache while every term is added */
#define LANES 64	/* at -O2, only a loop that leaves no remainder gets vector instructions */

typedef void combine_fn(void *restrict tile, const void *restrict term, size_t length);

/* Unsigned arithmetic wraps, and gives signed sums and products the right bits too. */
#define WRAPPING_SUM(a, b) ((uint64_t)(a) + (uint64_t)(b))
#define WRAPPING_PRODUCT(a, b) ((uint64_t)(a) * (uint64_t)(b))
#define REAL_SUM(a, b) ((a) + (b))
#define REAL_PRODUCT(a, b) ((a) * (b))
#define REAL_MIN(a, b) ((b) < (a) || isnan(b) ? (b) : (a))
#define REAL_MAX(a, b) ((b) > (a) || isnan(b) ? (b) : (a))

#define COMBINE(name, type, OPERATOR)                                                   \
	static void name(void *restrict tile, const void *restrict term, size_t length) \
	{                                                                               \
		typedef type element __attribute__((aligned(1), may_alias));            \
		element *left = tile;                                                   \
		const element *right = term;                                            \
		size_t count = length / sizeof(element);                                \
		size_t i = 0;                                                           \
                                                                                        \
		for (; i < count - count % LANES; i++)                                  \
			left[i] = (type)OPERATOR(left[i], right[i]);                    \
		for (; i < count; i++)                                                  \
			left[i] = (type)OPERATOR(left[i], right[i]);                    \
	}

#define INTEGERS(bits)                                            \
	COMBINE(sum_##bits, uint##bits##_t, WRAPPING_SUM)         \
	COMBINE(product_##bits, uint##bits##_t, WRAPPING_PRODUCT) \
	COMBINE(min_int##bits, int##bits##_t, MIN)                \
	COMBINE(max_int##bits, int##bits##_t, MAX)                \
	COMBINE(min_uint##bits, uint##bits##_t, MIN)              \
	COMBINE(max_uint##bits, uint##bits##_t, MAX)

#define REALS(type)                                 \
	COMBINE(sum_##type, type, REAL_SUM)         \
	COMBINE(product_##type, type, REAL_PRODUCT) \
	COMBINE(min_##type, type, REAL_MIN)         \
	COMBINE(max_##type, type, REAL_MAX)

INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)
REALS(float)
REALS(double)

static const struct arithmetic {
	const char *name;
	size_t size;
	combine_fn *combine[COLLECTIVE_REDUCTION_COUNT];
} arithmetics[COLLECTIVE_TYPE_COUNT] = {
	[COLLECTIVE_INT8] = {"int8", 1, {sum_8, min_int8, max_int8, product_8}},
	[COLLECTIVE_UINT8] = {"uint8", 1, {sum_8, min_uint8, max_uint8, product_8}},
	[COLLECTIVE_INT16] = {"int16", 2, {sum_16, min_int16, max_int16, product_16}},
	[COLLECTIVE_UINT16] = {"uint16", 2, {sum_16, min_uint16, max_uint16, product_16}},
	[COLLECTIVE_INT32] = {"int32", 4, {sum_32, min_int32, max_int32, product_32}},
	[COLLECTIVE_UINT32] = {"uint32", 4, {sum_32, min_uint32, max_uint32, product_32}},
	[COLLECTIVE_INT64] = {"int64", 8, {sum_64, min_int64, max_int64, product_64}},
	[COLLECTIVE_UINT64] = {"uint64", 8, {sum_64, min_uint64, max_uint64, product_64}},
	[COLLECTIVE_FLOAT] = {"float", 4, {sum_float, min_float, max_float, product_float}},
	[COLLECTIVE_DOUBLE] = {"double", 8, {sum_double, min_double, max_double, product_double}},
};

size_t fold_type_size(enum collective_type type)
{
	return arithmetics[type].size;
}

const char *fold_type_name(enum collective_type type)
{
	return arithmetics[type].name;
}

const char *fold_reduction_name(enum collective_reduction reduction)
{
	static const char *const names[] = {"sum", "min", "max", "product"};

	return names[reduction];
}

void fold(const struct collective_call *call, uint8_t *result, const uint8_t *const *terms,
	  size_t count, size_t length)
{
	combine_fn *combine = arithmetics[call->type].combine[call->reduction];
	_Alignas(64) uint8_t tile[TILE_BYTES];

	for (size_t offset = 0; offset < length; offset += TILE_BYTES) {
		size_t part = MIN(length - offset, TILE_BYTES);

		memcpy(tile, terms[0] + offset, part);
		for (size_t i = 1; i < count; i++)
			combine(tile, terms[i] + offset, part);
		memcpy(result + offset, tile, part);
	}
}
