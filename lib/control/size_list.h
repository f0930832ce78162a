/* Sizes to measure: "64k", "64,4k,1M", or "64-1M", which doubles from the one to the other. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define SIZE_LIST_MAX 64

struct size_list {
	uint64_t sizes[SIZE_LIST_MAX]; /* none is 0 */
	size_t count;
};

bool size_list_parse(struct size_list *list, const char *text, struct error *error);
