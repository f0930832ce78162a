#include "node/node.h"

#include "base/memory.h"
#include "collective/collectives.h"
#include "discovery/discovery.h"
#include "forward/static_tree.h"
#include "inspect/trial.h"
#include "net/hello.h"
#include "net/stack.h"
#include "node/change.h"
#include "node/layers.h"
#include "node/roster.h"
#include "program/program.h"
#include "tunnel/tunnel.h"

struct node_state {
	struct node node;
	void (*drain)(void *context);
	void *drain_context;
	unsigned int turn;
};

static struct node_state *state_of(struct node *node)
{
	return CONTAINER_OF(node, struct node_state, node);
}

struct port_config node_port_config(const struct pipeline *pipeline, size_t index,
				    struct pools *pools)
{
	const struct pipeline_port *port = &pipeline->ports[index];

	return (struct port_config){
		.name = port->section.name,
		.device = port->device,
		.mtu = (uint16_t)port->mtu,
		.address = port->address.address,
		.prefix_length = port->address.prefix_length,
		.gateway = port->gateway,
		.udp_port = (uint16_t)pipeline->node.udp_port,
		.send_queues = (unsigned int)pipeline->lcore_count,
		.receive_descriptors = (uint16_t)port->receive_queue,
		.send_descriptors = (uint16_t)port->send_queue,
		.pools = pools,
	};
}

size_t node_free_pools(struct pools *pools)
{
	struct pool_usage usage[POOL_COUNT];
	size_t lost = 0;

	pools_usage(pools, usage);
	for (size_t i = 0; i < POOL_COUNT; i++)
		lost += usage[i].in_use;
	pools_free(pools);
	return lost;
}

static struct stack *build_stack(const struct node *node, const struct node_setup *setup)
{
	struct stack_config config = {
		.pools = node->pools,
		.udp_port = (uint16_t)node->pipeline->node.udp_port,
		.port_count = node->port_count,
		.lcore_count = node->lcore_count,
		.stages = node->pipeline->stages,
	};

	memcpy(config.ports, setup->ports, sizeof(config.ports));
	memcpy(config.loops, setup->loops, sizeof(config.loops));
	for (unsigned int port = 0; port < node->port_count; port++)
		config.pollers[port] = (uint8_t)pipeline_port_lcore(node->pipeline, port);
	return stack_new(&config);
}

static bool open_tunnels(struct node *node, struct error *error)
{
	if (node->simulated)
		return true;
	node->entrances = entrances_open(node->pipeline, NULL, error);
	for (unsigned int i = 0; i < node->lcore_count && node->entrances != NULL; i++) {
		struct lcore *lcore = &node->lcores[i];

		lcore->tunnels = tunnels_new(lcore->net, lcore->streams, lcore->reactor);
		tunnels_update(lcore->tunnels, node->entrances);
	}
	return node->entrances != NULL;
}

static void plant_trees(struct node *node)
{
	const struct pipeline *pipeline = node->pipeline;

	node->trees = NEW_ARRAY(struct static_tree *, pipeline->tree_count);
	for (; node->tree_count < pipeline->tree_count; node->tree_count++) {
		const struct pipeline_tree *tree = &pipeline->trees[node->tree_count];
		const struct static_tree_config config = {
			.feed = {.port = tree->from,
				 .udp_port = tree->group.port,
				 .address = tree->group.address},
			.to = tree->to,
		};
		size_t owner = pipeline_tree_lcore(pipeline, tree);

		node->trees[node->tree_count] =
			static_tree_new(node->lcores[owner].forwarder, &config);
	}
}

static void accept_second_key(struct node *node, const struct node_setup *setup)
{
	struct keyring keys = {setup->key, *setup->second_key, .has_second = true};

	for (unsigned int i = 0; i < node->lcore_count; i++)
		lcore_set_keys(&node->lcores[i], &keys);
	keyring_wipe(&keys);
}

static struct hellos *build_hellos(const struct node *node, const struct secret *key)
{
	struct hello_config config = {
		.cluster_key = key,
		.has_inbox = node->pipeline->inbox.path != NULL,
	};

	for (unsigned int i = 0; i < node->lcore_count; i++)
		config.tables[i] = node->lcores[i].adjacent;
	return hellos_new(node->lcores[0].net, &config);
}

static struct discovery *build_discovery(const struct node *node)
{
	struct discovery_setup setup = {
		.net = node->lcores[0].net,
		.neighbours = node->lcores[0].adjacent,
		.streams = node->lcores[0].adjacent_streams,
		.has_inbox = node->pipeline->inbox.path != NULL,
		.lcore_count = node->lcore_count,
	};

	for (unsigned int i = 0; i < node->lcore_count; i++) {
		setup.maps[i] = node->lcores[i].maps;
		setup.nets[i] = node->lcores[i].net;
	}
	return discovery_new(&setup);
}

static void build_lcores(struct node *node, const struct node_setup *setup)
{
	node->lcores = NEW_ARRAY(struct lcore, node->lcore_count);
	for (unsigned int i = 0; i < node->lcore_count; i++) {
		node->lcores[i] = (struct lcore){
			.node = node,
			.index = i,
			.loop = setup->loops[i],
			.reactor = setup->reactors[i],
			.net = stack_net(node->stack, i),
		};
		layers_build(&node->lcores[i], setup);
	}
	for (unsigned int i = 0; i < node->lcore_count; i++)
		for (unsigned int j = 0; j < node->lcore_count; j++)
			streams_add_sibling(node->lcores[i].streams, node->lcores[j].streams);
}

struct node *node_new(const struct node_setup *setup, struct error *error)
{
	const struct pipeline *pipeline = setup->pipeline;
	struct node_state *state = NEW(struct node_state);
	struct node *node = &state->node;

	state->drain = setup->drain;
	state->drain_context = setup->context;
	*node = (struct node){
		.name = pipeline->node.name,
		.pipeline = pipeline,
		.control = setup->control,
		.simulated = setup->simulated,
		.pools = setup->pools,
		.disks = setup->disks,
		.port_count = (unsigned int)pipeline->port_count,
		.lcore_count = (unsigned int)pipeline->lcore_count,
	};
	memcpy(node->ports, setup->ports, sizeof(node->ports));
	node->stack = build_stack(node, setup);
	node->trial = trial_new();
	node->programs = NEW(struct program_directory);
	build_lcores(node, setup);
	node->hellos = build_hellos(node, &setup->key);
	node_set_peers(node, pipeline);
	if (setup->second_key != NULL)
		accept_second_key(node, setup);
	node->discovery = build_discovery(node);
	plant_trees(node);

	struct roster_setup roster = {
		.loop = node->lcores[0].loop,
		.neighbours = node->lcores[0].neighbours,
		.disks = setup->disks,
		.folder = pipeline->node.state,
		.key = &setup->key,
		.second_key = setup->second_key,
		.skip_sync = setup->simulated,
	};

	node->roster = roster_new(&roster, error);
	if (node->roster != NULL && open_tunnels(node, error))
		return node;
	node_free(node);
	return NULL;
}

void node_free(struct node *node)
{
	struct node_state *state = state_of(node);

	state->drain(state->drain_context);
	if (node->roster != NULL)
		roster_free(node->roster);
	for (size_t i = 0; i < node->tree_count; i++)
		static_tree_free(node->trees[i]);
	free(node->trees);
	trial_free(node->trial);
	discovery_free(node->discovery);
	hellos_free(node->hellos);
	for (unsigned int i = 0; i < node->lcore_count; i++)
		layers_free(&node->lcores[i]);
	if (node->entrances != NULL)
		entrances_close(node->entrances);
	stack_stop(node->stack);
	state->drain(state->drain_context);
	for (unsigned int i = 0; i < node->lcore_count; i++) {
		maps_free(node->lcores[i].maps);
		neighbours_free(node->lcores[i].adjacent);
	}
	stack_free(node->stack);
	free(node->programs);
	free(node->lcores);
	free(state);
}

struct lcore *node_next_owner(struct node *node, enum lcore_stage stage)
{
	return &node->lcores[stage_lcore(&node->pipeline->stages, stage, state_of(node)->turn++)];
}

struct lcore *node_group_owner(struct node *node, const char *name)
{
	return &node->lcores[stage_lcore(&node->pipeline->stages, STAGE_COLLECTIVE,
					 group_home(name))];
}
