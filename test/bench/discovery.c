/*
 * What discovery costs in the lab, as JSON: the start, a full rediscovery, and the worst of a
 * sample of cables as each is pulled and put back.
 *
 *	bench_discovery TOPOLOGY CABLES
 */
#include <stdio.h>
#include <sys/resource.h>

#include "base/units.h"
#include "control/json.h"
#include "discovery/discovery.h"
#include "support/cabling.h"
#include "topology/load.h"

/* For the copies of a difference that are still under way when the last node has it. */
#define TAIL_NS MILLISECOND_NS

static const char *const costs[] = {"probes",	       "reports",      "routed_messages",
				    "spread_messages", "spread_bytes", "whole_maps"};

struct mark {
	uint64_t counts[ARRAY_SIZE(costs)];
	uint64_t now_ns;
};

static struct mark mark_now(const struct lab *lab)
{
	struct mark mark = {.now_ns = lab->timers.now_ns};

	for (size_t i = 0; i < ARRAY_SIZE(costs); i++) {
		char name[NODE_NAME_SIZE];

		snprintf(name, sizeof(name), "discovery.%s", costs[i]);
		mark.counts[i] = cabling_count(lab, name);
	}
	return mark;
}

static void raise_to(json_t *worst, const char *key, uint64_t value)
{
	json_object_set_new(worst, key, json_count(MAX(value, json_get_count(worst, key))));
}

/* Returns whether the lab settles with the right map at `witness`. */
static bool measure(struct lab *lab, struct mark before, struct lab_member *witness, json_t *worst)
{
	lab_run(lab, MICROSECOND_NS);

	bool settled = lab_settle(lab);

	raise_to(worst, "simulated_us", (lab->timers.now_ns - before.now_ns) / MICROSECOND_NS);
	lab_run(lab, TAIL_NS);

	struct mark after = mark_now(lab);

	for (size_t i = 0; i < ARRAY_SIZE(costs); i++)
		raise_to(worst, costs[i], after.counts[i] - before.counts[i]);
	return settled && cabling_is_right(lab, witness);
}

static bool pull_cables(struct lab *lab, size_t wanted, json_t *result)
{
	const struct topology *topology = lab->config.topology;
	size_t count = MIN(wanted, topology->segment_count);
	bool right = true;

	for (size_t i = 0; i < count; i++) {
		size_t segment = (2 * i + 1) * topology->segment_count / (2 * count);
		uint32_t end = topology->segments[segment].ends.at[0];
		uint32_t node = topology->ends[end].node;
		struct lab_member *member = &lab->members[node];
		struct mark before = mark_now(lab);
		unsigned int port = 0;

		while (topology->nodes[node].ends.at[port] != end)
			port++;
		lab_set_cable(member, port, WIRE_NO_CARRIER);
		right &= measure(lab, before, member, json_object_get(result, "goes"));
		before = mark_now(lab);
		lab_set_cable(member, port, WIRE_WHOLE);
		right &= measure(lab, before, member, json_object_get(result, "comes"));
	}
	json_object_set_new(result, "cables_pulled", json_count(count));
	return right;
}

static void note_done(struct rediscovery *rediscovery)
{
	rediscovery->done = NULL;
}

static bool rediscover_fully(struct lab *lab, json_t *result)
{
	struct rediscovery rediscovery = {.full = true, .done = note_done};
	struct mark before = mark_now(lab);

	rediscovery_start(lab_node(lab->members)->discovery, &rediscovery);
	while (rediscovery.done != NULL)
		lab_run(lab, 100 * MICROSECOND_NS);
	return measure(lab, before, lab->members, json_object_get(result, "full")) &&
	       rediscovery.failure == NULL;
}

static int fail(const char *cause)
{
	fprintf(stderr, "bench_discovery: %s\n", cause);
	return 1;
}

int main(int argc, char **argv)
{
	uint64_t start_ns = clock_now_ns();
	struct error error;
	struct rusage usage;
	uint64_t cables;

	if (argc != 3)
		return fail("usage: bench_discovery TOPOLOGY CABLES");
	if (!parse_count(argv[2], 0, LAB_PORTS_MAX, &cables, &error))
		return fail(error.text);

	struct lab_config config = lab_defaults(topology_load(argv[1], &error));
	struct lab *lab = config.topology != NULL ? lab_new(&config, &error) : NULL;

	if (lab == NULL)
		return fail(error.text);

	json_t *result = json_pack("{so s{} s{} s{} s{}}", "nodes", json_count(lab->size), "start",
				   "full", "goes", "comes");
	bool right = measure(lab, mark_now(lab), lab->members, json_object_get(result, "start"));

	getrusage(RUSAGE_SELF, &usage);
	json_object_set_new(result, "start_real_seconds", json_seconds(clock_now_ns() - start_ns));
	json_object_set_new(result, "start_resident_kb", json_count(usage.ru_maxrss));
	right = right && pull_cables(lab, cables, result) && rediscover_fully(lab, result);
	json_dumpf(result, stdout, 0);
	putchar('\n');
	json_decref(result);
	return lab_free(lab) == 0 && right ? 0 : fail("a map was wrong, or an mbuf was lost");
}
