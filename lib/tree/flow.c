#include "tree/flow.h"

#include "base/memory.h"
#include "base/random.h"

/* How a search came to a vertex, which is how a walk goes on from it. */
struct flow_step {
	uint32_t search;
	uint32_t next;
	uint32_t link; /* to take or to give back; TOPOLOGY_NONE to or from a tree's vertex */
};

struct flow flow_new(struct grove *grove)
{
	size_t vertices = grove->links.vertex_count + grove->count;

	return (struct flow){
		.grove = grove,
		.carries = NEW_ARRAY(bool, 2 * grove->links.topology->end_count),
		.steps = NEW_ARRAY(struct flow_step, vertices),
		.queue = NEW_ARRAY(uint32_t, vertices),
	};
}

void flow_release(struct flow *flow)
{
	free(flow->carries);
	free(flow->touched);
	free(flow->steps);
	free(flow->queue);
}

static void visit(struct flow *flow, size_t *queued, uint32_t vertex, uint32_t next, uint32_t link)
{
	if (flow->steps[vertex].search == flow->search)
		return;
	flow->steps[vertex] = (struct flow_step){flow->search, next, link};
	flow->queue[(*queued)++] = vertex;
}

static void visit_around(struct flow *flow, size_t *queued, uint32_t vertex)
{
	const struct link_set *links = &flow->grove->links;
	const struct topology_ends *ends = vertex_ends(links, vertex);

	for (size_t i = 0; i < ends->count; i++) {
		uint32_t away = vertex_exit(links, vertex, ends->at[i]);
		uint32_t towards = link_reverse(away);

		if (flow->carries[away])
			visit(flow, queued, link_head(links, away), vertex, away);
		else if (links->open[towards] && !flow->carries[towards])
			visit(flow, queued, link_head(links, away), vertex, towards);
	}
}

/* Changes the walks along the way that the search found from a tree's vertex to `node`. */
static void augment(struct flow *flow, uint32_t vertex, uint32_t node)
{
	size_t first_tree = flow->grove->links.vertex_count;

	for (; vertex != node; vertex = flow->steps[vertex].next) {
		const struct flow_step *step = &flow->steps[vertex];

		if (vertex >= first_tree) {
			flow->served |= grove_bit(vertex - first_tree);
			flow->starts[vertex - first_tree] = step->next;
		} else if (step->link != TOPOLOGY_NONE) {
			flow->carries[step->link] ^= true;
			RESERVE(flow->touched, flow->touched_capacity, flow->touched_count + 1);
			flow->touched[flow->touched_count++] = step->link;
		}
	}
}

/* A tree that has a walk may start it elsewhere, and leave the old one to another. */
static bool add_walk(struct flow *flow, uint32_t node)
{
	const struct grove *grove = flow->grove;
	size_t first_tree = grove->links.vertex_count;
	size_t queued = 0;

	flow->search++;
	visit(flow, &queued, node, node, TOPOLOGY_NONE);
	for (size_t next = 0; next < queued; next++) {
		uint32_t vertex = flow->queue[next];

		if (vertex >= first_tree) {
			visit(flow, &queued, flow->starts[vertex - first_tree], vertex,
			      TOPOLOGY_NONE);
			continue;
		}

		uint64_t holders =
			vertex_is_node(&grove->links, vertex) ? grove->holders[vertex] : 0;

		if ((holders & ~flow->served) != 0) {
			uint32_t tree = first_tree + __builtin_ctzll(holders & ~flow->served);

			visit(flow, &queued, tree, vertex, TOPOLOGY_NONE);
			augment(flow, tree, node);
			return true;
		}
		for (; holders != 0; holders &= holders - 1)
			visit(flow, &queued, first_tree + __builtin_ctzll(holders), vertex,
			      TOPOLOGY_NONE);
		visit_around(flow, &queued, vertex);
	}
	return false;
}

size_t flow_find(struct flow *flow, uint32_t node, size_t limit)
{
	size_t count = 0;

	while (flow->touched_count > 0)
		flow->carries[flow->touched[--flow->touched_count]] = false;
	flow->served = 0;
	while (count < limit && add_walk(flow, node))
		count++;
	return count;
}

/* A cut that parts the root from this member and no earlier one is as small with them as roots. */
size_t flow_least_cut(const struct link_set *links, const struct members *members, size_t limit)
{
	struct grove *grove = grove_new(links, members, limit);
	struct flow flow = flow_new(grove);
	uint32_t *left = memory_copy(members->at, members->count * sizeof(*left));
	struct random order = random_seeded(1);

	/* In any fixed shuffle, earlier members soon stand on all sides and searches are short. */
	for (size_t count = members->count; count > 0 && limit > 0; count--) {
		uint32_t *member = &left[random_below(&order, count)];

		limit = flow_find(&flow, *member, limit);
		grove->holders[*member] = grove_all(grove);
		*member = left[count - 1];
	}
	free(left);
	flow_release(&flow);
	grove_free(grove);
	return limit;
}
