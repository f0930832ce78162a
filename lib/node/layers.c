#include "node/layers.h"

#include "collective/collectives.h"
#include "discovery/discovery.h"
#include "forward/forward.h"
#include "node/change.h"
#include "perf/perf.h"
#include "program/program.h"
#include "route/route.h"
#include "transfer/transfer.h"
#include "tunnel/tunnel.h"

/* One forwarder's part of what fills at most half of either pool. Small buffers count double. */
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

void layers_build(struct lcore *lcore, const struct node_setup *setup)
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
		.held_bytes = &lcore->node->group_bytes,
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

void layers_close_tunnels(struct lcore *lcore)
{
	if (lcore->tunnels != NULL)
		tunnels_free(lcore->tunnels);
	lcore->tunnels = NULL;
}

void layers_free(struct lcore *lcore)
{
	layers_close_tunnels(lcore);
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
