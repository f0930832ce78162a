/* `show map`, `check map` and `rediscover`. The client draws and compares. */
#include "base/memory.h"
#include "command/errand.h"
#include "discovery/discovery.h"
#include "topology/picture.h"

struct map_errand {
	struct errand errand;
	struct gauge gauge;
	struct rediscovery rediscovery;
	json_t *result;
};

static struct map_errand *state_of(struct errand *errand)
{
	return CONTAINER_OF(errand, struct map_errand, errand);
}

static json_t *describe(const struct node *node, const struct map *map, const uint64_t *loads_bps)
{
	json_t *result = json_pack("{so so so sb}", "version", json_count(map->version), "self",
				   json_text(node->name), "manager",
				   json_text(map->topology->nodes[map->manager].name), "settled",
				   discovery_settled(node->discovery));
	json_t *entry;
	size_t i;

	json_object_update_new(result, topology_to_json(map->topology, loads_bps));
	json_array_foreach(json_object_get(result, "nodes"), i, entry)
		json_object_set_new(entry, "inbox", json_boolean(map->nodes[i].has_inbox));
	return result;
}

static void gauged(struct gauge *gauge)
{
	struct map_errand *state = CONTAINER_OF(gauge, struct map_errand, gauge);

	state->result = describe(state->errand.lcore->node, &gauge->map, gauge->loads_bps);
	json_object_set_new(state->result, "unmeasured_nodes", json_count(gauge->unanswered));
	errand_done(&state->errand);
}

static void start_showing(struct errand *errand)
{
	struct map_errand *state = state_of(errand);
	struct lcore *lcore = errand->lcore;

	if (invocation_has(call_invocation(errand->call), OPTION_LOAD)) {
		state->gauge.done = gauged;
		gauge_start(lcore->node->discovery, &state->gauge);
		return;
	}
	state->result = describe(lcore->node, maps_current(lcore->maps), NULL);
	errand_done(errand);
}

static void cancel_showing(struct errand *errand, const char *cause UNUSED)
{
	gauge_cut_short(&state_of(errand)->gauge);
}

static void finish(struct errand *errand)
{
	call_finish(errand->call, state_of(errand)->result);
	free(state_of(errand));
}

static void run(struct node *node, struct call *call, const struct errand_kind *kind)
{
	struct map_errand *state = NEW(struct map_errand);

	errand_start(&state->errand, kind, &node->lcores[0], call);
}

void command_show_map(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	static const struct errand_kind kind = {
		.start = start_showing, .cancel = cancel_showing, .finish = finish};

	run(node, call, &kind);
}

static void rediscovered(struct rediscovery *rediscovery)
{
	struct map_errand *state = CONTAINER_OF(rediscovery, struct map_errand, rediscovery);

	if (rediscovery->failure != NULL)
		state->result =
			json_pack("{sb so}", "ok", false, "error", json_text(rediscovery->failure));
	else
		state->result = json_pack("{sb so so so so sb}", "full", rediscovery->full,
					  "version", json_count(rediscovery->version), "nodes",
					  json_count(rediscovery->node_count), "probes",
					  json_count(rediscovery->probes), "seconds",
					  json_seconds(rediscovery->elapsed_ns), "simulated",
					  state->errand.lcore->node->simulated);
	errand_done(&state->errand);
}

static void start_rediscovery(struct errand *errand)
{
	struct rediscovery *rediscovery = &state_of(errand)->rediscovery;

	rediscovery->full = invocation_has(call_invocation(errand->call), OPTION_FULL);
	rediscovery->done = rediscovered;
	rediscovery_start(errand->lcore->node->discovery, rediscovery);
}

static void cancel_rediscovery(struct errand *errand, const char *cause)
{
	rediscovery_cancel(&state_of(errand)->rediscovery, cause);
}

void command_rediscover(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	static const struct errand_kind kind = {
		.start = start_rediscovery, .cancel = cancel_rediscovery, .finish = finish};

	run(node, call, &kind);
}
