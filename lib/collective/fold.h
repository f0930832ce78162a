/* The arithmetic of reductions. */
#pragma once

#include "collective/collective.h"

#define FOLD_ELEMENT_MAX 8 /* bytes; a vector may be cut at any multiple */

/* Whether the result is the same in whatever order the terms are combined. */
static inline bool fold_is_exact(enum collective_type type)
{
	return type != COLLECTIVE_FLOAT && type != COLLECTIVE_DOUBLE;
}

size_t fold_type_size(enum collective_type type);
const char *fold_type_name(enum collective_type type);
const char *fold_reduction_name(enum collective_reduction reduction);

/*
 * Combines `length` bytes of each term, from first to last, with the call's type and reduction.
 * `result` may be one of the terms. Nothing need be aligned.
 */
void fold(const struct collective_call *call, uint8_t *result, const uint8_t *const *terms,
	  size_t count, size_t length);
