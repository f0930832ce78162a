/* How many lcores a pipeline has, and which receives from each port. */
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "pipeline/keys.h"

/* About what one lcore seals or opens, beside the work of its driver. */
#define LCORE_RATE_BPS UINT64_C(10000000000)
/* The kernel's side of the ports and the disk threads need the other. */
#define CPUS_PER_LCORE 2

static bool claim_ports(struct pipeline *pipeline, struct pipeline_lcore *lcore, bool *claimed,
			struct error *error)
{
	for (size_t i = 0; i < lcore->port_names.count; i++) {
		const char *name = lcore->port_names.words[i];
		size_t index = 0;

		if (!port_lookup(pipeline, name, &index, error))
			return false;
		if (claimed[index])
			return error_set(error,
					 "port \"%s\" is named twice; one lcore receives "
					 "from a port",
					 name);
		claimed[index] = true;
		lcore->receives[index] = true;
	}
	return true;
}

/* The name of a section that the user wrote is the CPU that its lcore is pinned to. */
static bool pin_lcore(const struct pipeline *pipeline, struct pipeline_lcore *lcore,
		      struct error *error)
{
	uint64_t cpu;

	if (!parse_count(lcore->section.name, 0, CPU_SETSIZE - 1, &cpu, error))
		return error_prefix(error, "an lcore is named by its CPU");
	if (section_has(&pipeline->node.section, "cores") && !CPU_ISSET(cpu, &pipeline->node.cores))
		return error_set(error, "that CPU is not among the node's \"cores\"");
	if (section_has(&pipeline->node.section, "lcores"))
		return error_set(error, "give either [lcore] sections or a number of \"lcores\"");
	lcore->cpu = (int)cpu;
	return true;
}

static bool only_forwards(const struct pipeline_lcore *lcore)
{
	return lcore->stages == STAGE_FORWARD;
}

/* Lcore 0 also says the hellos and keeps the map, which one that only forwards is spared. */
static int forwarders_last(const void *first, const void *second)
{
	const struct pipeline_lcore *a = first;
	const struct pipeline_lcore *b = second;
	int order = only_forwards(a) - only_forwards(b);

	return order != 0 ? order : a->cpu - b->cpu;
}

static void settle(struct pipeline *pipeline, const bool *claimed)
{
	unsigned int unnamed = STAGE_ANY;

	pipeline->stages = (struct stage_map){0};
	for (size_t i = 0; i < pipeline->lcore_count; i++)
		unnamed &= ~pipeline->lcores[i].stages;
	for (size_t i = 0; i < pipeline->lcore_count; i++) {
		struct pipeline_lcore *lcore = &pipeline->lcores[i];

		if (!only_forwards(lcore))
			lcore->stages |= unnamed;
		stage_map_add(&pipeline->stages, i, lcore->stages);
		if (!section_has(&lcore->section, "poll"))
			lcore->poll = pipeline->node.poll;
	}
	for (size_t port = 0, turn = 0; port < pipeline->port_count; port++)
		if (!claimed[port])
			pipeline->lcores[turn++ % pipeline->lcore_count].receives[port] = true;
}

bool pipeline_lcores_follow_links(const struct pipeline *pipeline)
{
	return pipeline->node.lcores == 0 && pipeline->lcores[0].cpu < 0;
}

size_t pipeline_lcores_for(uint64_t rate_bps, size_t cpu_count)
{
	size_t wanted =
		rate_bps / LCORE_RATE_BPS + (rate_bps % LCORE_RATE_BPS >= LCORE_RATE_BPS / 2);
	size_t allowed = MIN(cpu_count / CPUS_PER_LCORE, LCORES_MAX);

	wanted = MIN(wanted, allowed);
	return MAX(wanted, 1);
}

void pipeline_deal_lcores(struct pipeline *pipeline, size_t count)
{
	static const bool none_claimed[PORTS_MAX];
	struct error unused;

	pipeline->lcore_count = 0;
	for (size_t i = 0; i < count; i++) {
		section_add(pipeline, &section_kinds[SECTION_LCORE], "", &unused);
		pipeline->lcores[i].cpu = -1;
	}
	settle(pipeline, none_claimed);
}

bool lcores_plan(struct pipeline *pipeline, struct error *error)
{
	bool claimed[PORTS_MAX] = {0};

	if (pipeline->lcore_count == 0) {
		pipeline_deal_lcores(pipeline, MAX(pipeline->node.lcores, 1));
		return true;
	}
	for (size_t i = 0; i < pipeline->lcore_count; i++) {
		struct pipeline_lcore *lcore = &pipeline->lcores[i];

		if (!pin_lcore(pipeline, lcore, error))
			return pipeline_blame(pipeline, &lcore->section, NULL, error);
		if (!claim_ports(pipeline, lcore, claimed, error))
			return pipeline_blame(pipeline, &lcore->section, "ports", error);
	}
	qsort(pipeline->lcores, pipeline->lcore_count, sizeof(*pipeline->lcores), forwarders_last);
	settle(pipeline, claimed);
	if (!only_forwards(&pipeline->lcores[0]))
		return true;
	error_set(error, "no lcore has any stage but \"forward\", so none could run a job");
	return pipeline_blame(pipeline, &pipeline->lcores[0].section, "stages", error);
}

size_t pipeline_port_lcore(const struct pipeline *pipeline, size_t port)
{
	size_t lcore = 0;

	while (!pipeline->lcores[lcore].receives[port])
		lcore++;
	return lcore;
}
