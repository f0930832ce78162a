#include "control/size_list.h"

#include <string.h>

#include "base/memory.h"
#include "base/units.h"

static bool add_sweep(struct size_list *list, char *item, struct error *error)
{
	const char *from = strsep(&item, "-");
	uint64_t first;
	uint64_t last;

	if (!parse_size(from, &first, error) || !parse_size(item ? item : from, &last, error))
		return false;
	if (first == 0 || first > last)
		return error_set(error,
				 "sizes start at 1 byte, and a sweep goes upward, as in 64-1M");
	for (uint64_t size = first; list->count < SIZE_LIST_MAX; size *= 2) {
		list->sizes[list->count++] = MIN(size, last);
		if (size >= last)
			return true;
	}
	return error_set(error, "more than %d sizes are given", SIZE_LIST_MAX);
}

bool size_list_parse(struct size_list *list, const char *text, struct error *error)
{
	char *copy = string_copy(text);
	bool ok = true;

	list->count = 0;
	for (char *rest = copy; ok && rest != NULL;)
		ok = add_sweep(list, strsep(&rest, ","), error);
	free(copy);
	return ok;
}
