#include "lab/lab.h"

#include "base/memory.h"
#include "lab/member.h"

#define SETTLE_STEP_NS (100 * MICROSECOND_NS)
#define SETTLE_LIMIT_NS (30 * SECOND_NS)

struct lab_config lab_defaults(struct topology topology)
{
	return (struct lab_config){
		.topology = topology,
		/* The queue is a port's share of the buffer of a top-of-rack switch. */
		.link = {.rate_bps = UINT64_C(10000000000),
			 .delay_ns = 5 * MICROSECOND_NS,
			 .queue_bytes = 1 << 20},
		.seed = 1,
		.lcores = 1,
	};
}

struct lab *lab_new(const struct lab_config *config, struct error *error)
{
	struct lab *lab = NEW(struct lab);
	struct secret key;

	lab->config = *config;
	lab->random = random_seeded(config->seed);
	lab->members = NEW_ARRAY(struct lab_member, config->topology.nodes);
	random_fill(&lab->random, &key, sizeof(key));
	for (unsigned int rail = 0; rail < config->topology.rails; rail++)
		lab->rails[rail] = wire_new(&lab->timers, (uint16_t)rail, random_u64(&lab->random));

	bool ok = scratch_open(&lab->scratch, error);

	while (ok && lab->size < config->topology.nodes)
		ok = lab_member_open(lab, lab->size++, &key, error);
	if (ok)
		return lab;
	lab_free(lab);
	return NULL;
}

size_t lab_free(struct lab *lab)
{
	size_t lost = 0;

	for (size_t i = 0; i < lab->size; i++)
		lab_kill(&lab->members[i]);
	for (size_t i = 0; i < lab->size; i++)
		while (lab->members[i].simulated != NULL)
			timers_step(&lab->timers, TIME_NEVER);
	for (size_t i = 0; i < lab->size; i++)
		lost += lab_member_close(&lab->members[i]);
	for (unsigned int rail = 0; rail < lab->config.topology.rails; rail++)
		wire_free(lab->rails[rail]);
	scratch_close(&lab->scratch);
	timers_release(&lab->timers);
	free(lab->members);
	free(lab);
	return lost;
}

void lab_run(struct lab *lab, uint64_t duration_ns)
{
	uint64_t end_ns = lab->timers.now_ns + duration_ns;

	while (timers_step(&lab->timers, end_ns))
		continue;
}

static bool knows_all(const struct node *node, size_t others)
{
	const struct neighbours *neighbours = node->lcores[node->owner_count - 1].neighbours;

	if (neighbours_count(neighbours) < others)
		return false;
	for (const struct neighbour *at = NULL; (at = neighbours_next(neighbours, at)) != NULL;)
		if (at->link_count < node->port_count)
			return false;
	return true;
}

bool lab_settle(struct lab *lab)
{
	uint64_t end_ns = lab->timers.now_ns + SETTLE_LIMIT_NS;
	size_t living = 0;

	for (size_t i = 0; i < lab->size; i++)
		living += !lab->members[i].dead;
	for (size_t i = 0; i < lab->size; i++) {
		const struct lab_member *member = &lab->members[i];

		while (!member->dead && !knows_all(lab_node(member), living - 1)) {
			if (lab->timers.now_ns >= end_ns)
				return false;
			lab_run(lab, SETTLE_STEP_NS);
		}
	}
	return true;
}
