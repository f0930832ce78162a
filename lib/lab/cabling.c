#include "lab/cabling.h"

#include <rte_ip.h>

#include "base/memory.h"

#define RAIL_PREFIX_LENGTH 16

static struct lab_segment *add_segment(struct lab *lab)
{
	struct lab_segment *segment = NEW(struct lab_segment);

	segment->wire =
		wire_new(&lab->timers, (uint16_t)lab->segment_count++, random_u64(&lab->random));
	TAILQ_INIT(&segment->plugs);
	STAILQ_INSERT_TAIL(&lab->segments, segment, link);
	return segment;
}

struct lab_site lab_spare_site(struct lab *lab)
{
	struct lab_site site = {.segment = add_segment(lab), .link = lab->config.link};

	site.link.blocks_multicast = false; /* only a switch can */
	return site;
}

/* Switch r is 10.r.0.0/16, and its ports are hosts 1, 2 and so on. All greet the first. */
static void put_on_switch(const struct lab *lab, struct lab_site *site, uint8_t rail, size_t place)
{
	uint32_t first = RTE_IPV4(10, rail, 0, 1);

	site->address = (struct subnet_address){htonl(first + place), RAIL_PREFIX_LENGTH};
	site->link.blocks_multicast = lab->config.link.blocks_multicast;
	if (site->link.blocks_multicast && place > 0)
		site->peer = htonl(first);
}

void lab_lay_cables(struct lab *lab, struct lab_site *sites)
{
	const struct topology *topology = lab->config.topology;
	unsigned int rails = 0;

	STAILQ_INIT(&lab->segments);
	for (uint32_t i = 0; i < topology->segment_count; i++) {
		const struct topology_segment *segment = &topology->segments[i];
		struct lab_site site = lab_spare_site(lab);

		/* The second case is switch:1 and switch:2. */
		site.segment->switched = topology_is_rail(topology, i) ||
					 segment->node_count == topology->node_count;
		for (size_t place = 0; place < segment->ends.count; place++) {
			uint32_t end = segment->ends.at[place];

			sites[end] = site;
			if (topology->ends[end].rate_bps != 0)
				sites[end].link.rate_bps = topology->ends[end].rate_bps;
			if (site.segment->switched)
				put_on_switch(lab, &sites[end], (uint8_t)rails, place);
		}
		rails += site.segment->switched;
	}
}

void lab_free_cables(struct lab *lab)
{
	for (struct lab_segment *segment; (segment = STAILQ_FIRST(&lab->segments)) != NULL;) {
		STAILQ_REMOVE_HEAD(&lab->segments, link);
		wire_free(segment->wire);
		free(segment);
	}
}

/* ---- Plugs ---- */

void lab_apply_plug(const struct lab_plug *plug)
{
	struct port *port = plug->member->ports[lab_plug_port(plug)];

	if (plug->segment->plug_count == 1 && !plug->segment->switched)
		wire_set_state(port, WIRE_NO_CARRIER);
	else
		wire_set_state(port, plug->member->dead && plug->state == WIRE_WHOLE ? WIRE_SILENT
										     : plug->state);
}

/* The second port on a cable brings the carrier to the first, and takes it away. */
static void apply_first(const struct lab_segment *segment)
{
	if (segment->plug_count > 0)
		lab_apply_plug(TAILQ_FIRST(&segment->plugs));
}

void lab_insert_plug(struct lab_plug *plug, struct lab_segment *segment)
{
	plug->segment = segment;
	TAILQ_INSERT_TAIL(&segment->plugs, plug, link);
	if (++segment->plug_count == 2)
		apply_first(segment);
}

static void move_plug(struct lab_member *member, unsigned int port, struct lab_segment *segment)
{
	struct lab_plug *plug = &member->plugs[port];

	wire_move(member->ports[port], segment->wire);
	TAILQ_REMOVE(&plug->segment->plugs, plug, link);
	plug->segment->plug_count--;
	apply_first(plug->segment);
	lab_insert_plug(plug, segment);
	lab_set_cable(member, port, WIRE_WHOLE);
}

void lab_plug(struct lab_member *a, unsigned int a_port, struct lab_member *b, unsigned int b_port)
{
	struct lab_segment *cable = add_segment(a->lab);

	move_plug(a, a_port, cable);
	move_plug(b, b_port, cable);
}

void lab_unplug(struct lab_member *member, unsigned int port)
{
	move_plug(member, port, add_segment(member->lab));
}

void lab_set_cable(struct lab_member *member, unsigned int port, enum wire_state state)
{
	member->plugs[port].state = state;
	lab_apply_plug(&member->plugs[port]);
}

/* Whether the segment is a cable from `a` to `b`, and not yet cut or whole as `state` is. */
static bool would_change(const struct lab_segment *segment, const struct lab_member *a,
			 const struct lab_member *b, enum wire_state state)
{
	const struct lab_plug *plug;
	bool reaches_b = false;
	bool whole = true;

	TAILQ_FOREACH(plug, &segment->plugs, link) {
		if (plug->member != a && plug->member != b)
			return false;
		reaches_b |= plug->member == b;
		whole &= plug->state == WIRE_WHOLE;
	}
	return reaches_b && segment->plug_count > 1 && whole != (state == WIRE_WHOLE);
}

bool lab_set_cable_between(struct lab_member *a, struct lab_member *b, enum wire_state state)
{
	for (unsigned int port = 0; port < a->port_count; port++) {
		const struct lab_segment *segment = a->plugs[port].segment;
		struct lab_plug *plug;

		if (!would_change(segment, a, b, state))
			continue;
		TAILQ_FOREACH(plug, &segment->plugs, link)
			lab_set_cable(plug->member, lab_plug_port(plug), state);
		return true;
	}
	return false;
}

/* ---- The wiring as it is now ---- */

static bool works(const struct lab_plug *plug)
{
	return !plug->member->dead && plug->state == WIRE_WHOLE;
}

static void add_working_ends(struct topology *wiring, const struct lab_segment *segment)
{
	const struct lab_plug *plug;
	size_t working = 0;

	TAILQ_FOREACH(plug, &segment->plugs, link)
		working += works(plug);
	if (working < 2)
		return;

	uint32_t added = topology_add_segment(wiring);

	TAILQ_FOREACH(plug, &segment->plugs, link) {
		const struct lab_member *member = plug->member;
		unsigned int port = lab_plug_port(plug);

		if (works(plug))
			topology_attach(wiring, added,
					topology_find_node(wiring, member->pipeline->node.name),
					port, wire_link(member->ports[port])->rate_bps);
	}
}

struct topology *lab_wiring(const struct lab *lab)
{
	struct topology *wiring = topology_new();
	const struct lab_segment *segment;

	for (size_t i = 0; i < lab->size; i++)
		if (!lab->members[i].dead)
			topology_add_node(wiring, lab->members[i].pipeline->node.name);
	STAILQ_FOREACH(segment, &lab->segments, link)
		add_working_ends(wiring, segment);
	return wiring;
}
