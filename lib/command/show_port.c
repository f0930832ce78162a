/* testpmd's `show port` and `clear port`. Clearing only moves this view's zero. */
#include "base/memory.h"
#include "command/port_names.h"
#include "command/survey.h"
#include "inspect/trial.h"

struct inquiry {
	struct node *node;
	struct call *call;
	bool chosen[PORTS_MAX];
	json_t *gathered;
};

static const char *const totals[] = {"rx_packets", "rx_bytes", "tx_packets", "tx_bytes", "dropped"};

static void add_xstat(void *context, const char *name, uint64_t value)
{
	json_add_count(context, name, value);
}

static json_t *offloads_of(const struct port *port)
{
	static const struct {
		enum port_capability capability;
		const char *name;
	} names[] = {
		{PORT_CHECKSUMS, "checksums"},
		{PORT_UDP_TRAINS, "udp trains"},
		{PORT_TCP_TRAINS, "tcp trains"},
		{PORT_CHAINS, "chains"},
	};
	json_t *offloads = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (port->capabilities & names[i].capability)
			json_array_append_new(offloads, json_string(names[i].name));
	return offloads;
}

static void look(struct lcore *lcore, void *context)
{
	struct inquiry *inquiry = context;

	survey_ports(lcore, inquiry->gathered);
	for (unsigned int i = 0; i < lcore->node->port_count; i++) {
		struct port *port = lcore->node->ports[i];
		json_t *row = json_array_get(json_object_get(inquiry->gathered, "ports"), i);

		if (!inquiry->chosen[i] || !net_polls(lcore->net, i))
			continue;
		json_object_update_new(row, json_pack("{si si so s{} so}", "id", i, "lcore",
						      lcore->index, "offloads", offloads_of(port),
						      "xstats", "seconds",
						      json_seconds(loop_now_ns(lcore->loop))));
		if (port->driver->xstats != NULL)
			port->driver->xstats(port, add_xstat, json_object_get(row, "xstats"));
	}
}

static void subtract_group(json_t *row, const json_t *zero, const char *group)
{
	json_t *counts = json_object_get(row, group);
	const char *name;
	json_t *value;

	json_object_foreach(counts, name, value)
		json_integer_set(value,
				 json_count_since(counts, json_object_get(zero, group), name));
}

static json_t *view(struct trial *trial, const json_t *row)
{
	const char *name = json_get_text(row, "name");
	const json_t *zero = json_object_get(trial->cleared, name);
	const json_t *shown = json_object_get(trial->shown, name);
	json_t *viewed = json_deep_copy(row);

	if (shown != NULL)
		survey_add_port_rates(viewed, shown,
				      json_get_ns(row, "seconds") - json_get_ns(shown, "seconds"));
	for (size_t i = 0; i < ARRAY_SIZE(totals); i++)
		json_object_set_new(viewed, totals[i],
				    json_count(json_count_since(row, zero, totals[i])));
	subtract_group(viewed, zero, "drops");
	subtract_group(viewed, zero, "xstats");
	json_object_del(viewed, "seconds");
	return viewed;
}

static void answer(void *context)
{
	struct inquiry *inquiry = context;
	const struct invocation *invocation = call_invocation(inquiry->call);
	const struct parameter *what = &invocation->command->arguments[0];
	struct trial *trial = inquiry->node->trial;
	json_t *rows = json_array();
	json_t *row;
	size_t i;

	json_array_foreach(json_object_get(inquiry->gathered, "ports"), i, row) {
		if (!inquiry->chosen[i])
			continue;
		if (invocation->id == COMMAND_CLEAR_PORT)
			json_object_set(trial->cleared, json_get_text(row, "name"), row);
		json_array_append_new(rows, view(trial, row));
		json_object_set(trial->shown, json_get_text(row, "name"), row);
	}
	call_finish(inquiry->call,
		    json_pack("{ss so}", "view", what->choices[invocation->arguments[0].number],
			      "ports", rows));
	json_decref(inquiry->gathered);
	free(inquiry);
}

void command_show_port(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	struct inquiry inquiry = {.node = node, .call = call};

	if (!ports_choose(node, call, &call_invocation(call)->arguments[1], inquiry.chosen))
		return;
	inquiry.gathered = json_pack("{s[]}", "ports");
	node_visit(node, look, answer, memory_copy(&inquiry, sizeof(inquiry)));
}
