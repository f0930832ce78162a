#include "route/seating.h"

#include <stdio.h>

#include "base/memory.h"
#include "forward/forward.h"

#define SEAT_MIN_SIZE 8 /* encoded, with a name of one character */

static_assert(NODES_MAX <= UINT16_MAX, "a seat's number has 16 bits");

/* Where each node of a tree stands in its preorder. Indexed by the topology's nodes. */
struct place {
	uint32_t index;
	uint32_t descendants;
	uint32_t next_child; /* the index that it will give out next */
};

static struct place *lay_out(const struct topology *topology, const struct tree *tree)
{
	struct place *places = NEW_ARRAY(struct place, topology->node_count);
	const struct topology_end *ends = topology->ends;

	for (size_t i = tree->hop_count; i-- > 0;)
		places[ends[tree->hops[i].from].node].descendants +=
			1 + places[ends[tree->hops[i].to].node].descendants;
	places[tree->root].next_child = 1;
	for (size_t i = 0; i < tree->hop_count; i++) {
		struct place *parent = &places[ends[tree->hops[i].from].node];
		struct place *child = &places[ends[tree->hops[i].to].node];

		child->index = parent->next_child;
		child->next_child = child->index + 1;
		parent->next_child += 1 + child->descendants;
	}
	return places;
}

uint32_t *seating_preorder(const struct topology *topology, const struct tree *tree)
{
	struct place *places = lay_out(topology, tree);
	uint32_t *nodes = NEW_ARRAY(uint32_t, tree->hop_count + 1);

	nodes[0] = tree->root;
	for (size_t i = 0; i < tree->hop_count; i++) {
		uint32_t node = topology->ends[tree->hops[i].to].node;

		nodes[places[node].index] = node;
	}
	free(places);
	return nodes;
}

struct seating seating_of_tree(const struct topology *topology, const struct tree *tree,
			       const bool *members)
{
	struct place *places = lay_out(topology, tree);
	struct seating plan = {NEW_ARRAY(struct seat, tree->hop_count + 1), tree->hop_count + 1};

	snprintf(plan.seats[0].name, NODE_NAME_SIZE, "%s", topology->nodes[tree->root].name);
	plan.seats[0].descendants = tree->hop_count;
	for (size_t i = 0; i < tree->hop_count; i++) {
		const struct topology_end *to = &topology->ends[tree->hops[i].to];
		struct seat *seat = &plan.seats[places[to->node].index];

		snprintf(seat->name, NODE_NAME_SIZE, "%s", topology->nodes[to->node].name);
		seat->descendants = places[to->node].descendants;
		seat->from_port = topology->ends[tree->hops[i].from].port;
		seat->to_port = to->port;
		seat->member = members != NULL ? members[to->node] : seat->descendants == 0;
	}
	free(places);
	return plan;
}

void seating_reverse_path(const struct topology *topology, struct tree *path)
{
	path->root = topology->ends[path->hops[path->hop_count - 1].to].node;
	for (size_t i = 0, j = path->hop_count - 1; i < (path->hop_count + 1) / 2; i++, j--) {
		struct tree_hop early = path->hops[i];
		struct tree_hop late = path->hops[j];

		path->hops[i] = (struct tree_hop){late.to, late.from};
		path->hops[j] = (struct tree_hop){early.to, early.from};
	}
}

static uint16_t tree_mtu(const struct map *map, const struct tree *tree)
{
	uint16_t mtu = UINT16_MAX;

	for (size_t i = 0; i < tree->hop_count; i++)
		mtu = MIN(mtu, MIN(map->mtus[tree->hops[i].from], map->mtus[tree->hops[i].to]));
	return mtu;
}

uint16_t seating_mtu(const struct map *map, const struct tree *trees, size_t count)
{
	uint16_t mtu = TRAIN_MAX_BYTES;

	for (size_t i = 0; i < count; i++)
		mtu = MIN(mtu, tree_mtu(map, &trees[i]));
	for (size_t end = 0; end < map->topology->end_count; end++)
		if (!topology_is_rail(map->topology, map->topology->ends[end].segment))
			mtu = MIN(mtu, map->mtus[end]);
	return mtu - LABEL_SIZE;
}

bool seating_fits(const struct map *map, const struct tree *tree, uint16_t mtu)
{
	return mtu + LABEL_SIZE <= tree_mtu(map, tree);
}

static bool seat_equal(const struct seat *a, const struct seat *b)
{
	return strcmp(a->name, b->name) == 0 && a->descendants == b->descendants &&
	       a->from_port == b->from_port && a->to_port == b->to_port && a->member == b->member;
}

bool seating_equal(const struct seating *a, const struct seating *b)
{
	bool equal = a->count == b->count;

	for (size_t i = 0; equal && i < a->count; i++)
		equal = seat_equal(&a->seats[i], &b->seats[i]);
	return equal;
}

void seating_release(struct seating *plan)
{
	free(plan->seats);
	*plan = (struct seating){0};
}

void setup_encode(const struct setup *setup, size_t index, struct writer *writer)
{
	write_u8(writer, ROUTE_VERSION);
	write_u64(writer, setup->label);
	write_bytes(writer, &setup->secret, sizeof(setup->secret));
	write_u64(writer, setup->endpoint_id);
	write_u8(writer, setup->is_line);
	write_u8(writer, setup->line.rank);
	write_u16(writer, setup->line.mtu);
	write_string(writer, setup->root);
	write_u16(writer, setup->seat);
	write_u16(writer, setup->seat + index);
	write_u16(writer, seating_skip(&setup->plan, index) - index);
	for (size_t i = index; i < seating_skip(&setup->plan, index); i++) {
		const struct seat *seat = &setup->plan.seats[i];

		write_string(writer, seat->name);
		write_u16(writer, seat->descendants);
		write_u8(writer, seat->from_port);
		write_u8(writer, seat->to_port);
		write_u8(writer, seat->member);
	}
}

static bool decode_seats(struct reader *reader, struct setup *setup)
{
	struct seating *plan = &setup->plan;
	bool valid = true;

	for (size_t i = 0; i < plan->count; i++) {
		struct seat *seat = &plan->seats[i];

		read_string(reader, seat->name, sizeof(seat->name));
		seat->descendants = read_u16(reader);
		seat->from_port = read_u8(reader);
		seat->to_port = read_u8(reader);
		seat->member = read_u8(reader) != 0;
		valid &= seating_skip(plan, i) <= plan->count;
		if (setup->is_line)
			valid &= seating_skip(plan, i) == plan->count &&
				 seat->member == (seat->descendants == 0);
	}
	return valid && reader_done(reader) && seating_skip(plan, 0) == plan->count;
}

bool setup_decode(struct reader reader, struct setup *setup)
{
	uint8_t version = read_u8(&reader);

	setup->label = read_u64(&reader);
	read_bytes(&reader, &setup->secret, sizeof(setup->secret));
	setup->endpoint_id = read_u64(&reader);
	setup->is_line = read_u8(&reader) != 0;
	setup->line.rank = read_u8(&reader);
	setup->line.mtu = read_u16(&reader);
	read_string(&reader, setup->root, sizeof(setup->root));
	setup->parent_seat = read_u16(&reader);
	setup->seat = read_u16(&reader);

	size_t count = read_u16(&reader);

	if (version != ROUTE_VERSION || count == 0 || count > reader.left / SEAT_MIN_SIZE ||
	    setup->parent_seat >= setup->seat || setup->seat + count > NODES_MAX ||
	    (setup->label | setup->endpoint_id) >> LABEL_BITS != 0 ||
	    (setup->label & LABEL_BACKWARD) != 0)
		return false;
	setup->plan = (struct seating){NEW_ARRAY(struct seat, count), count};
	if (decode_seats(&reader, setup))
		return true;
	seating_release(&setup->plan);
	return false;
}
