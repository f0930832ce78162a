/*
 * `port start`, `port stop`, `set fwd`, `start`, `stop` and `show config`. Each changes the node's
 * trial at once and then tells the lcores, which hear of changes in order.
 */
#include "inspect/trial.h"

#include <strings.h>

#include "base/memory.h"
#include "command/port_names.h"
#include "command/survey.h"

/* A change on its way through the lcores. */
struct change {
	struct call *call;
	bool ports[PORTS_MAX];
	struct trial_stream *streams;
	size_t stream_count;
	json_t *result;
};

static const char *mode_name(enum trial_mode mode)
{
	return command_table[COMMAND_SET_FWD].arguments[0].choices[mode];
}

static json_t *describe_stream(const struct node *node, const struct trial_stream *stream)
{
	bool addresses = stream->mode == TRIAL_MAC || stream->mode == TRIAL_TXONLY;
	char peer[RTE_ETHER_ADDR_FMT_SIZE];

	rte_ether_format_addr(peer, sizeof(peer), &stream->peer);
	return json_pack("{ss ss ss? ss?}", "name", node->ports[stream->from]->name, "mode",
			 mode_name(stream->mode), "to",
			 stream->mode != TRIAL_RXONLY ? node->ports[stream->to]->name : NULL,
			 "peer", addresses ? peer : NULL);
}

static json_t *describe(const struct node *node)
{
	const struct trial *trial = node->trial;
	json_t *rows = json_array();

	for (unsigned int port = 0; port < node->port_count; port++) {
		int lcore = (int)pipeline_port_lcore(node->pipeline, port);

		json_array_append_new(rows,
				      json_pack("{si ss ss si si}", "id", port, "name",
						node->ports[port]->name, "state",
						trial->stopped[port] ? "stopped" : "started", "mtu",
						node->ports[port]->mtu, "lcore", lcore));
	}
	for (size_t i = 0; i < trial->stream_count; i++)
		json_object_update_new(json_array_get(rows, trial->plan[i].from),
				       describe_stream(node, &trial->plan[i]));
	return json_pack("{sb so}", "forwarding", trial->running != NULL, "ports", rows);
}

void command_show_config(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	call_finish(call, describe(node));
}

static void answer(void *context)
{
	struct change *change = context;

	call_finish(change->call, change->result);
	free(change);
}

static void switch_ports(struct lcore *lcore, void *context)
{
	struct change *change = context;
	bool stops = call_invocation(change->call)->id == COMMAND_PORT_STOP;

	for (unsigned int port = 0; port < lcore->node->port_count; port++)
		if (change->ports[port] && net_polls(lcore->net, port))
			net_set_stopped(lcore->net, port, stops);
}

void command_switch_ports(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	bool stops = call_invocation(call)->id == COMMAND_PORT_STOP;
	struct trial *trial = node->trial;
	struct change change = {.call = call};

	if (!ports_choose(node, call, &call_invocation(call)->arguments[0], change.ports))
		return;
	for (size_t i = 0; i < trial->stream_count && !stops; i++) {
		if (!change.ports[trial->plan[i].from])
			continue;
		if (trial->running != NULL) {
			call_fail(call, "port %s is forwarding; \"stop\" first",
				  node->ports[trial->plan[i].from]->name);
			return;
		}
		trial->stream_count = 0;
	}
	for (unsigned int port = 0; port < node->port_count; port++)
		if (change.ports[port])
			trial->stopped[port] = stops;
	change.result = describe(node);
	node_visit(node, switch_ports, answer, memory_copy(&change, sizeof(change)));
}

static bool check_port(const struct node *node, const char *word, unsigned int *index,
		       struct error *error)
{
	if (!port_find(node, word, index, error))
		return strcasecmp(word, "all") == 0 &&
		       error_set(error, "name each port: forwarding between two ports of one LAN "
					"would loop it");

	const struct port *port = node->ports[*index];

	if (port->capabilities & PORT_HOSTED)
		return error_set(error,
				 "port %s is a socket port: the host owns its interface and hands "
				 "weft only UDP datagrams, never whole frames. Give it its own "
				 "\"address\", or use a DPDK device",
				 port->name);
	return node->trial->stopped[*index] ||
	       error_set(
		       error,
		       "port %s carries the cluster's traffic, and forwarding could loop a shared "
		       "LAN; \"port stop %s\" first",
		       port->name, port->name);
}

/* As in testpmd, ports are paired in the order given, and an odd one out sends back. */
static bool make_plan(const struct node *node, const struct invocation *invocation,
		      struct trial_stream *plan, struct error *error)
{
	const struct value *words = &invocation->arguments[1];
	const char *peer = invocation->options[OPTION_PEER].text;
	enum trial_mode mode = (enum trial_mode)invocation->arguments[0].number;
	bool taken[PORTS_MAX] = {false};

	for (size_t i = 0; i < words->count; i++) {
		unsigned int port;

		if (!check_port(node, words->texts[i], &port, error))
			return false;
		if (taken[port])
			return error_set(error, "port %s is named twice", node->ports[port]->name);
		taken[port] = true;
		plan[i] = (struct trial_stream){.mode = mode, .from = port, .to = port};
	}
	for (size_t i = 0; i < words->count; i++) {
		if ((mode == TRIAL_IO || mode == TRIAL_MAC) && (i ^ 1) < words->count)
			plan[i].to = plan[i ^ 1].from;
		plan[i].peer =
			(struct rte_ether_addr){{RTE_ETHER_LOCAL_ADMIN_ADDR, [5] = plan[i].to}};
		if (peer != NULL && rte_ether_unformat_addr(peer, &plan[i].peer) < 0)
			return error_set(error, "--peer: \"%s\" is not like 02:00:00:00:00:01",
					 peer);
	}
	return true;
}

void command_set_fwd(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	struct trial_stream plan[PORTS_MAX];
	struct error error;

	if (node->simulated) {
		call_fail(call, "forwarding tries real devices, and the lab has none");
	} else if (node->trial->running != NULL) {
		call_fail(call, "forwarding is running; \"stop\" first");
	} else if (!make_plan(node, call_invocation(call), plan, &error)) {
		call_fail(call, "%s", error.text);
	} else {
		node->trial->stream_count = call_invocation(call)->arguments[1].count;
		memcpy(node->trial->plan, plan, node->trial->stream_count * sizeof(*plan));
		call_finish(call, describe(node));
	}
}

static void attach(struct lcore *lcore, void *context)
{
	struct change *change = context;

	for (size_t i = 0; i < change->stream_count; i++)
		if (net_polls(lcore->net, change->streams[i].from))
			trial_stream_attach(&change->streams[i], lcore->net);
}

void command_start(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	struct trial *trial = node->trial;

	if (trial->running != NULL || trial->stream_count == 0) {
		call_fail(call, "%s",
			  trial->running != NULL ? "forwarding is running already"
						 : "nothing to start; \"port stop PORT\" and \"set "
						   "fwd MODE PORT\" first");
		return;
	}
	trial->running = memory_copy(trial->plan, trial->stream_count * sizeof(*trial->plan));
	trial->started_ns = loop_now_ns(node->control);
	for (size_t i = 0; i < trial->stream_count; i++)
		trial->running[i].sends_first = call_invocation(call)->arguments[0].count > 0;

	struct change change = {call, {false}, trial->running, trial->stream_count, describe(node)};

	node_visit(node, attach, answer, memory_copy(&change, sizeof(change)));
}

static void detach(struct lcore *lcore, void *context)
{
	struct change *change = context;

	for (size_t i = 0; i < change->stream_count; i++) {
		struct trial_stream *stream = &change->streams[i];
		json_t *row = json_array_get(json_object_get(change->result, "streams"), i);

		if (!net_polls(lcore->net, stream->from))
			continue;
		trial_stream_detach(stream);
		json_add_count(row, "rx_packets", stream->received);
		json_add_count(row, "tx_packets", stream->sent);
		json_add_count(row, "tx_dropped", stream->dropped);
	}
}

static void answer_stopped(void *context)
{
	free(((struct change *)context)->streams);
	answer(context);
}

void command_stop(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	struct trial *trial = node->trial;

	if (trial->running == NULL) {
		call_fail(call, "forwarding is not running");
		return;
	}

	struct change change = {call, {false}, trial->running, trial->stream_count, NULL};
	json_t *rows = json_array();

	for (size_t i = 0; i < trial->stream_count; i++)
		json_array_append_new(rows, describe_stream(node, &trial->plan[i]));
	change.result = json_pack("{so so}", "streams", rows, "seconds",
				  json_seconds(loop_now_ns(node->control) - trial->started_ns));
	trial->running = NULL;
	node_visit(node, detach, answer_stopped, memory_copy(&change, sizeof(change)));
}
