/* Asks every node of the map what its ports are sending, and answers such questions. */
#include "base/memory.h"
#include "discovery/state.h"
#include "net/stack.h"

#define WINDOW_NS (200 * MILLISECOND_NS)
#define TIMEOUT_NS (2 * SECOND_NS)

/* Goes round the lcores twice, a window apart, as each counts what it sends itself. */
struct reading {
	struct discovery *discovery;
	TAILQ_ENTRY(reading) link;
	struct hops back;
	uint32_t id;
	struct task task;
	struct timer timer;
	unsigned int lcore;
	bool is_second;
	uint64_t started_ns;
	uint64_t bytes[PORTS_MAX];
};

static void free_reading(struct reading *reading)
{
	TAILQ_REMOVE(&reading->discovery->readings, reading, link);
	timer_cancel(&reading->timer);
	free(reading->back.at);
	free(reading);
}

static void end_round(struct task *task)
{
	struct reading *reading = CONTAINER_OF(task, struct reading, task);
	struct discovery *discovery = reading->discovery;
	double seconds = (double)(loop_now_ns(discovery->loop) - reading->started_ns) / SECOND_NS;
	struct writer load = {0};

	if (!reading->is_second) {
		reading->is_second = true;
		timer_set_after(&reading->timer, WINDOW_NS);
		return;
	}
	write_u32(&load, reading->id);
	for (unsigned int port = 0; port < net_port_count(discovery->setup.net); port++)
		write_u64(&load, (uint64_t)(8 * (double)reading->bytes[port] / seconds));
	relay_send(discovery, MESSAGE_LOAD, reading->back, &load);
	free(load.data);
	free_reading(reading);
}

static void read_lcore(struct task *task)
{
	struct reading *reading = CONTAINER_OF(task, struct reading, task);
	const struct discovery_setup *setup = &reading->discovery->setup;
	const struct net *net = setup->nets[reading->lcore];

	for (unsigned int port = 0; port < net_port_count(net); port++) {
		struct port_statistics sent = {0};

		net_add_statistics(net, port, &sent);
		reading->bytes[port] += reading->is_second ? sent.tx_bytes : -sent.tx_bytes;
	}
	reading->lcore = (reading->lcore + 1) % setup->lcore_count;
	task_post(net_loop(setup->nets[reading->lcore])->executor, task,
		  reading->lcore == 0 ? end_round : read_lcore);
}

static void start_round(void *context)
{
	read_lcore(&((struct reading *)context)->task);
}

bool gauge_on_question(struct discovery *discovery, struct routed *question)
{
	uint32_t id = read_u32(&question->body);

	if (!reader_done(&question->body))
		return false;

	struct reading *reading = NEW(struct reading);

	reading->discovery = discovery;
	reading->back = relay_hops_back(question);
	reading->id = id;
	reading->started_ns = loop_now_ns(discovery->loop);
	TAILQ_INSERT_TAIL(&discovery->readings, reading, link);
	timer_init(&reading->timer, discovery->loop->timers, start_round, reading);
	start_round(reading);
	return true;
}

void gauge_release(struct discovery *discovery)
{
	struct reading *reading, *next;

	TAILQ_FOREACH_SAFE(reading, &discovery->readings, link, next)
		free_reading(reading);
}

static void finish(void *context)
{
	struct gauge *gauge = context;
	struct map map = gauge->map;
	uint64_t *loads_bps = gauge->loads_bps;

	TAILQ_REMOVE(&gauge->discovery->gauges, gauge, link);
	gauge->done(gauge);
	map_release(&map);
	free(loads_bps);
}

void gauge_cut_short(struct gauge *gauge)
{
	timer_set_now(&gauge->timeout);
}

static void note_loads(struct gauge *gauge, uint32_t node, struct reader loads)
{
	const struct topology *topology = gauge->map.topology;
	const struct topology_ends *ends = &topology->nodes[node].ends;

	for (size_t i = 0; i < ends->count; i++) {
		struct reader load = loads;

		read_span(&load, topology->ends[ends->at[i]].port * sizeof(uint64_t));
		gauge->loads_bps[ends->at[i]] = read_u64(&load);
	}
	if (gauge->unanswered > 0 && --gauge->unanswered == 0)
		gauge_cut_short(gauge);
}

bool gauge_on_load(struct discovery *discovery, struct routed *load)
{
	uint32_t id = read_u32(&load->body);
	struct gauge *gauge;

	TAILQ_FOREACH(gauge, &discovery->gauges, link)
		for (uint32_t node = 0; gauge->id == id && node < gauge->map.topology->node_count;
		     node++)
			if (gauge->map.nodes[node].incarnation == load->hops.at[0])
				note_loads(gauge, node, load->body);
	return !load->body.failed;
}

void gauge_start(struct discovery *discovery, struct gauge *gauge)
{
	struct reach reach = reach_from(&discovery->edition->records, discovery->self);
	struct writer question = {0};

	gauge->discovery = discovery;
	gauge->id = ++discovery->question_count;
	map_build(&gauge->map, discovery->edition, discovery->self);
	gauge->loads_bps = NEW_ARRAY(uint64_t, gauge->map.topology->end_count);
	gauge->unanswered = gauge->map.topology->node_count;
	TAILQ_INSERT_TAIL(&discovery->gauges, gauge, link);
	timer_init(&gauge->timeout, discovery->loop->timers, finish, gauge);
	timer_set_after(&gauge->timeout, TIMEOUT_NS);
	write_u32(&question, gauge->id);
	for (size_t i = 0; i < reach.count; i++) {
		struct hops hops = reach_hops(&reach, reach.order[i], 0);

		relay_send(discovery, MESSAGE_GAUGE, hops, &question);
		free(hops.at);
	}
	free(question.data);
	reach_release(&reach);
}
