/* `show pipeline`: what the file declares, with each stage's packets and cycles. */
#include "command/survey.h"

static const char *const meter_names[METER_STAGES] = {
	[METER_RECEIVE] = "receive", [METER_NET] = "net",   [METER_HELLO] = "hello",
	[METER_FORWARD] = "forward", [METER_TCP] = "tcp",   [METER_STREAM] = "stream",
	[METER_CAST] = "cast",	     [METER_SEND] = "send", [METER_OTHER] = "other",
};

static json_t *describe_stages(const struct lcore *lcore)
{
	const struct meter *meter = &lcore->loop->meter;
	json_t *stages = json_array();

	for (size_t i = 0; i < METER_STAGES; i++) {
		/* Every frame that is received goes to the network layer. */
		uint64_t packets = meter->packets[i == METER_RECEIVE ? METER_NET : i];
		uint64_t cycles = meter->sampled_cycles[i] * METER_SAMPLING;

		json_array_append_new(
			stages,
			json_pack("{ss so so}", "name", meter_names[i], "packets",
				  json_count(packets), "cycles",
				  lcore->node->simulated ? json_null() : json_count(cycles)));
	}
	return stages;
}

static void describe_lcore(struct lcore *lcore, json_t *result)
{
	const struct node *node = lcore->node;
	const struct pipeline_lcore *plan = &node->pipeline->lcores[lcore->index];
	json_t *ports = json_array();
	json_t *roles = json_array();

	for (unsigned int i = 0; i < node->port_count; i++)
		if (plan->receives[i])
			json_array_append_new(ports, json_text(node->ports[i]->name));
	for (size_t i = 0; stage_names[i] != NULL; i++)
		if (plan->stages & 1U << i)
			json_array_append_new(roles, json_string(stage_names[i]));
	json_array_append_new(json_object_get(result, "lcores"),
			      json_pack("{si so ss so so so}", "lcore", (int)lcore->index, "cpu",
					plan->cpu >= 0 ? json_integer(plan->cpu) : json_null(),
					"poll", plan->poll == POLL_ALWAYS ? "always" : "adaptive",
					"ports", ports, "runs", roles, "stages",
					describe_stages(lcore)));
}

static json_t *count_or_null(uint64_t count)
{
	return count != 0 ? json_count(count) : json_null();
}

static json_t *describe_ports(const struct node *node)
{
	json_t *ports = json_array();

	for (unsigned int i = 0; i < node->port_count; i++) {
		const struct port *port = node->ports[i];

		json_array_append_new(
			ports, json_pack("{so so ss so so so}", "name", json_text(port->name),
					 "device", json_text(node->pipeline->ports[i].device),
					 "driver", port->driver->name, "hardware_bps",
					 count_or_null(port->hardware_bps), "receive_queue",
					 count_or_null(port->receive_descriptors), "send_queue",
					 count_or_null(port->send_descriptors)));
	}
	return ports;
}

static json_t *describe_pools(const struct pipeline *pipeline)
{
	json_t *pools = json_array();

	for (size_t i = 0; i < PIPELINE_POOLS; i++)
		json_array_append_new(pools,
				      json_pack("{ss so}", "name", pipeline->pools[i].section.name,
						"bytes", json_count(pipeline->pools[i].size)));
	return pools;
}

static json_t *describe_socket(const struct socket_address *socket)
{
	return json_string(socket_text(socket).text);
}

static json_t *describe_trees(const struct pipeline *pipeline)
{
	json_t *trees = json_array();

	for (size_t i = 0; i < pipeline->tree_count; i++) {
		const struct pipeline_tree *tree = &pipeline->trees[i];
		json_t *to = json_array();

		for (size_t port = 0; port < pipeline->port_count; port++)
			if (tree->to[port])
				json_array_append_new(
					to, json_text(pipeline->ports[port].section.name));
		json_array_append_new(
			trees,
			json_pack("{so so so so so}", "name", json_text(tree->section.name),
				  "group", describe_socket(&tree->group), "from",
				  json_text(pipeline->ports[tree->from].section.name), "to", to,
				  "lcore", json_count(pipeline_tree_lcore(pipeline, tree))));
	}
	return trees;
}

static json_t *describe_tunnels(const struct pipeline *pipeline)
{
	json_t *tunnels = json_array();

	for (size_t i = 0; i < pipeline->tunnel_count; i++) {
		const struct pipeline_tunnel *tunnel = &pipeline->tunnels[i];

		json_array_append_new(
			tunnels,
			json_pack("{so so so so so}", "name", json_text(tunnel->section.name),
				  "listen", describe_socket(&tunnel->listen), "node",
				  json_text(tunnel->node), "service", json_text(tunnel->service),
				  "lcore",
				  json_count(stage_lcore(&pipeline->stages, STAGE_STREAM, i))));
	}
	return tunnels;
}

static json_t *describe_services(const struct pipeline *pipeline)
{
	json_t *services = json_array();

	for (size_t i = 0; i < pipeline->service_count; i++)
		json_array_append_new(
			services,
			json_pack("{so so}", "name", json_text(pipeline->services[i].section.name),
				  "connect", describe_socket(&pipeline->services[i].connect)));
	return services;
}

static json_t *describe_listeners(const struct node *node)
{
	const struct pipeline *pipeline = node->pipeline;
	json_t *listeners = json_array();

	for (size_t i = 0; i < pipeline->iwarp_count; i++) {
		const struct pipeline_iwarp *iwarp = &pipeline->iwarps[i];

		json_array_append_new(
			listeners, json_pack("{so so so}", "name", json_text(iwarp->section.name),
					     "listen", describe_socket(&iwarp->listen), "lcore",
					     json_count(net_tcp_owner(node->lcores[0].net,
								      iwarp->listen.port))));
	}
	return listeners;
}

void command_show_pipeline(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, describe_lcore,
		     json_pack("{so so so so so so so s[]}", "node", json_text(node->name), "pools",
			       describe_pools(node->pipeline), "ports", describe_ports(node),
			       "trees", describe_trees(node->pipeline), "tunnels",
			       describe_tunnels(node->pipeline), "services",
			       describe_services(node->pipeline), "iwarp", describe_listeners(node),
			       "lcores"));
}
