/* One lcore's routes, and what changes of the network do to them. */
#include "base/memory.h"
#include "route/internal.h"

static const struct counter_table route_counters = COUNTER_TABLE("route", ROUTE_COUNTERS);

static void on_adjacent(struct neighbour_watch *watch, const struct neighbour *neighbour,
			bool present)
{
	struct routes *routes = CONTAINER_OF(watch, struct routes, adjacent_watch);
	struct route *route, *next;

	TAILQ_FOREACH_SAFE(route, &routes->all, link, next)
		route_check_links(route, neighbour->name, present ? neighbour : NULL);
	peers_on_adjacent(routes->peers, neighbour, present);
}

static void on_map(struct map_watch *watch)
{
	struct routes *routes = CONTAINER_OF(watch, struct routes, map_watch);
	struct route_lanes *lanes;
	struct line *line;

	routes->map_serial++;
	TAILQ_FOREACH(lanes, &routes->lanes, link)
		lanes_replan(lanes);
	TAILQ_FOREACH(line, &routes->lines, link)
		if (line->outlet.wanted)
			outlet_want(&line->outlet);
	peers_on_map(routes->peers);
}

struct routes *routes_new(const struct routes_setup *setup)
{
	struct routes *routes = NEW(struct routes);

	*routes = (struct routes){
		.net = setup->net,
		.loop = net_loop(setup->net),
		.adjacent = setup->adjacent,
		.streams = setup->streams,
		.maps = setup->maps,
		.forwarder = setup->forwarder,
		.counters = counters_of(&net_loop(setup->net)->counters, &route_counters),
		.adjacent_watch.changed = on_adjacent,
		.map_watch.changed = on_map,
		.map_serial = 1,
	};
	TAILQ_INIT(&routes->all);
	TAILQ_INIT(&routes->lines);
	TAILQ_INIT(&routes->lanes);
	routes->peers = peers_new(routes);
	neighbours_watch(routes->adjacent, &routes->adjacent_watch);
	maps_watch(routes->maps, &routes->map_watch);
	streams_serve(routes->streams, SERVICE_ROUTE, route_accept, routes);
	net_on_routed_send(routes->net, outlet_send, routes);
	return routes;
}

void routes_free(struct routes *routes)
{
	struct route *route, *next;

	net_on_routed_send(routes->net, NULL, NULL);
	streams_serve(routes->streams, SERVICE_ROUTE, NULL, NULL);
	maps_unwatch(routes->maps, &routes->map_watch);
	neighbours_unwatch(routes->adjacent, &routes->adjacent_watch);
	lines_close(routes, NULL);
	TAILQ_FOREACH_SAFE(route, &routes->all, link, next)
		route_end(route, NULL);
	peers_free(routes->peers);
	free(routes);
}

struct neighbours *routes_neighbours(const struct routes *routes)
{
	return peers_table(routes->peers);
}

static void add_statistics(struct route_report *report, const struct channel *channel)
{
	if (channel == NULL)
		return;

	struct channel_statistics statistics = channel_statistics(channel);

	report->packets += statistics.packets;
	report->bytes += statistics.bytes;
	report->queued_bytes += statistics.queued_bytes;
}

void routes_report(const struct routes *routes,
		   void (*each)(void *context, const struct route_report *report), void *context)
{
	const struct route *route;

	TAILQ_FOREACH(route, &routes->all, link) {
		if (route->outward == NULL)
			continue;

		struct route_report report = {
			.label = route->setup.label,
			.is_line = route->setup.is_line,
			.root = route->setup.root,
			.is_root = route_is_root(route),
			.member = route->member,
			.ready = route->unready == 0,
			.parent = route->parent.name,
			.children = NEW_ARRAY(const char *, route->child_count),
			.child_count = route->child_count,
			.plan = &route->setup.plan,
		};

		for (size_t i = 0; i < route->child_count; i++)
			report.children[i] = route->children[i].name;
		add_statistics(&report, route->outward);
		add_statistics(&report, route->backward);
		each(context, &report);
		free(report.children);
	}
}
