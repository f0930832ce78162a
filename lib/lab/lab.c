#include "lab/lab.h"

#include "base/memory.h"
#include "lab/cabling.h"
#include "lab/member.h"

struct lab_config lab_defaults(struct topology *topology)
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

static bool check_size(const struct lab_config *config, struct error *error)
{
	const struct topology *topology = config->topology;
	size_t on_rails = 0;

	for (size_t i = 0; i < topology->node_count; i++)
		if (topology->nodes[i].ends.count + config->spare_ports > PORTS_MAX)
			return error_set(error, "%s has more than %d ports",
					 topology->nodes[i].name, PORTS_MAX);
	for (size_t i = 0; i < topology->end_count; i++)
		on_rails += topology_is_rail(topology, topology->ends[i].segment);
	if (on_rails > LAB_RAIL_PORTS_MAX || topology->end_count > LAB_PORTS_MAX)
		return error_set(error, "a lab has at most %d ports, and %d of them on switches",
				 LAB_PORTS_MAX, LAB_RAIL_PORTS_MAX);
	return true;
}

struct lab *lab_new(const struct lab_config *config, struct error *error)
{
	const struct topology *topology = config->topology;

	if (!check_size(config, error)) {
		topology_free(config->topology);
		return NULL;
	}

	struct lab *lab = NEW(struct lab);
	struct lab_site *sites = NEW_ARRAY(struct lab_site, topology->end_count);
	struct secret key;

	lab->config = *config;
	lab->random = random_seeded(config->seed);
	lab->members = NEW_ARRAY(struct lab_member, topology->node_count);
	random_fill(&lab->random, &key, sizeof(key));
	lab_lay_cables(lab, sites);

	bool ok = scratch_open(&lab->scratch, error);

	while (ok && lab->size < topology->node_count)
		ok = lab_member_open(lab, lab->size++, sites, &key, error);
	free(sites);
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
	lab_free_cables(lab);
	topology_free(lab->config.topology);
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
