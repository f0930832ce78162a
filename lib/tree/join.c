/*
 * Joins one member after another to all trees at once, by walks that share no link. When earlier
 * walks have shut a member out, it starts again with that member first.
 */
#include <string.h>

#include "base/memory.h"
#include "tree/flow.h"
#include "tree/packers.h"

#define ATTEMPTS 8

/* Returns how many of `order` it joined. */
static size_t join_all(struct grove *grove, const uint32_t *order)
{
	struct flow flow = flow_new(grove);
	size_t joined = 0;

	for (; joined < grove->members->count; joined++) {
		if (flow_find(&flow, order[joined], grove->count) < grove->count)
			break;
		for (size_t tree = 0; tree < grove->count; tree++)
			grove_follow(grove, tree, flow.carries, flow.starts[tree], order[joined]);
	}
	flow_release(&flow);
	return joined;
}

struct forest pack_by_joining(const struct link_set *links, const struct members *members,
			      size_t count)
{
	uint32_t *order = memory_copy(members->at, members->count * sizeof(*order));
	struct forest forest = {0};

	for (int attempt = 0; attempt < ATTEMPTS && forest.count == 0; attempt++) {
		struct grove *grove = grove_new(links, members, count);
		size_t joined = join_all(grove, order);

		if (joined == members->count) {
			forest = grove_harvest(grove);
		} else {
			uint32_t shut_out = order[joined];

			memmove(order + 1, order, joined * sizeof(*order));
			order[0] = shut_out;
			grove_free(grove);
		}
	}
	free(order);
	return forest;
}
