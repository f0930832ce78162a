#include "cast/shape.h"

#include "base/memory.h"

size_t shape_find_parents(bool *is_parent, size_t count, unsigned int fanout)
{
	size_t *sizes = NEW_ARRAY(size_t, count + 1);
	size_t parents = 0;

	sizes[0] = count;
	for (size_t seat = 0; seat < count; seat++) {
		size_t end = seat + sizes[seat];

		is_parent[seat] = sizes[seat] > 1;
		parents += is_parent[seat];
		for (size_t child = seat + 1, parts = fanout; child < end; child += sizes[child])
			sizes[child] = shape_part(end - child, parts--);
	}
	free(sizes);
	return parents;
}
