#include "node/node.h"

#include "base/memory.h"
#include "collective/collectives.h"
#include "discovery/discovery.h"
#include "forward/static_tree.h"
#include "inspect/trial.h"
#include "net/hello.h"
#include "net/stack.h"
#include "node/change.h"
#include "node/roster.h"
#include "perf/perf.h"
#include "program/program.h"
#include "route/route.h"
#include "transfer/transfer.h"
#include "tunnel/tunnel.h"

/* Between looks at a stopping node. It also lets a failure's cause leave before the goodbye. */
#define STOP_POLL_NS (2 * MILLISECOND_NS)

struct node_state {
	struct node node;
	void (*drain)(void *context);
	void *drain_context;
	unsigned int turn;

	struct timer stop_timer;
	char *stop_cause;
	bool busy;
	void (*stopped)(void *context);
	void *stopped_context;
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

/* Each forwarding lcore's part of what fills at most half of either pool; small buffers count
 * double. */
static size_t forwarding_bytes(const struct node *node)
{
	struct pool_usage usage[POOL_COUNT];

	pools_usage(node->pools, usage);
	return MIN(2 * usage[0].buffers * usage[0].buffer_size,
		   usage[1].buffers * usage[1].buffer_size) /
	       2 / stage_lcore_count(&node->pipeline->stages, STAGE_FORWARD);
}

static struct group_home find_group_home(void *context, const char *name)
{
	const struct lcore *lcore = node_group_owner(context, name);

	return (struct group_home){lcore->loop->executor, lcore->collectives};
}

static void build_layers(struct lcore *lcore, const struct node_setup *setup)
{
	const struct pipeline *pipeline = setup->pipeline;

	lcore->adjacent = neighbours_new(lcore->net, pipeline->node.name);
	lcore->maps = maps_new(lcore->net, lcore->adjacent);
	lcore->tcp = tcp_new(lcore->net);
	lcore->adjacent_streams =
		streams_new_adjacent(lcore->net, lcore->tcp, lcore->adjacent, &setup->key);
	lcore->forwarder = forwarder_new(lcore->net, forwarding_bytes(lcore->node));
	lcore->routes = routes_new(&(struct routes_setup){
		.net = lcore->net,
		.adjacent = lcore->adjacent,
		.streams = lcore->adjacent_streams,
		.maps = lcore->maps,
		.forwarder = lcore->forwarder,
	});
	lcore->neighbours = routes_neighbours(lcore->routes);
	lcore->streams = streams_new(lcore->net, lcore->tcp, lcore->neighbours, &setup->key);
	lcore->transfers = transfers_new(&(struct transfers_setup){
		.net = lcore->net,
		.neighbours = lcore->neighbours,
		.streams = lcore->streams,
		.routes = lcore->routes,
		.disks = setup->disks,
		.inbox = pipeline->inbox.path,
		.inbox_mode = pipeline->inbox.mode,
		.state = pipeline->node.state,
		.skip_sync = setup->skip_sync,
		.simulated = setup->simulated,
	});
	lcore->collectives = collectives_new(&(struct collectives_setup){
		.net = lcore->net,
		.neighbours = lcore->neighbours,
		.streams = lcore->streams,
		.maps = lcore->maps,
		.casts = transfers_casts(lcore->transfers),
		.disks = setup->disks,
	});
	lcore->programs = programs_new(&(struct programs_setup){
		.net = lcore->net,
		.streams = lcore->streams,
		.directory = lcore->node->programs,
		.node_name = lcore->node->name,
		.polled = !setup->simulated,
		.find_home = find_group_home,
		.context = lcore->node,
	});
	lcore->perf = perf_responder_new(lcore->loop, lcore->streams);
	lcore_set_listeners(lcore, NULL, pipeline);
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

static void close_tunnels(struct lcore *lcore)
{
	if (lcore->tunnels != NULL)
		tunnels_free(lcore->tunnels);
	lcore->tunnels = NULL;
}

static void free_layers(struct lcore *lcore)
{
	close_tunnels(lcore);
	lcore_set_listeners(lcore, lcore->node->pipeline, NULL);
	programs_free(lcore->programs);
	perf_responder_free(lcore->perf);
	collectives_free(lcore->collectives);
	transfers_free(lcore->transfers);
	streams_free(lcore->streams);
	routes_free(lcore->routes);
	forwarder_free(lcore->forwarder);
	streams_free(lcore->adjacent_streams);
	tcp_free(lcore->tcp);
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
		build_layers(&node->lcores[i], setup);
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
		free_layers(&node->lcores[i]);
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
	free(state->stop_cause);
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

static void stop_lcore(struct lcore *lcore, void *context)
{
	struct node_state *state = context;

	close_tunnels(lcore);
	collectives_stop(lcore->collectives, state->stop_cause);
	programs_stop(lcore->programs);
	transfers_stop(lcore->transfers, state->stop_cause);
	if (lcore->index == 0)
		roster_stop(lcore->node->roster);
}

static void note_busy(struct lcore *lcore, void *context)
{
	struct node_state *state = context;

	state->busy |= !transfers_idle(lcore->transfers) || !programs_idle(lcore->programs);
	state->busy |= !collectives_idle(lcore->collectives);
	state->busy |= lcore->index == 0 && !roster_idle(lcore->node->roster);
}

static void say_goodbye(struct lcore *lcore, void *context UNUSED)
{
	hellos_goodbye(lcore->node->hellos);
}

static void report_stopped(void *context)
{
	struct node_state *state = context;

	state->stopped(state->stopped_context);
}

static void wait_until_idle(void *context)
{
	struct node_state *state = context;

	if (state->busy)
		timer_set_after(&state->stop_timer, STOP_POLL_NS);
	else
		node_call(&state->node.lcores[0], say_goodbye, report_stopped, state);
}

static void look_again(void *context)
{
	struct node_state *state = context;

	state->busy = false;
	node_visit(&state->node, note_busy, wait_until_idle, state);
}

void node_stop(struct node *node, const char *cause, void (*done)(void *context), void *context)
{
	struct node_state *state = state_of(node);

	state->stop_cause = string_copy(cause);
	state->stopped = done;
	state->stopped_context = context;
	state->busy = true;
	timer_init(&state->stop_timer, node->control->timers, look_again, state);
	node_visit(node, stop_lcore, wait_until_idle, state);
}
