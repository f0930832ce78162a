/*
 * One route at one node. Each hop has a stream: the set-up goes down it, one byte comes back when
 * all beyond is ready, and its end, for whatever cause, is the end of the whole route.
 */
#include <stdio.h>

#include "base/memory.h"
#include "route/internal.h"

/* On one lcore. A cluster of 64 in which all talk to all needs about 2,000. */
#define ROUTES_MAX 65536
#define MESSAGE_READY 1
/* One cut breaks many routes, and each fails again at every try until the map has changed. */
#define LOG_GAP_NS (10 * SECOND_NS)

static struct route *route_new(struct routes *routes)
{
	struct route *route = NEW(struct route);

	route->routes = routes;
	route->parent.route = route;
	routes->route_count++;
	TAILQ_INSERT_TAIL(&routes->all, route, link);
	return route;
}

static void end_leg(const struct leg *leg, const char *cause)
{
	if (leg->stream != NULL && cause != NULL)
		stream_abort(leg->stream, cause);
	else if (leg->stream != NULL)
		stream_close(leg->stream);
}

static void log_failure(struct routes *routes, const char *cause)
{
	uint64_t now_ns = loop_now_ns(routes->loop);

	if (now_ns < routes->log_again_ns)
		return;
	routes->log_again_ns = now_ns + LOG_GAP_NS;
	log_event(routes->loop->log, LOG_LEVEL_INFO,
		  "a route has failed: %s (route.broken counts them all)", cause);
}

void route_end(struct route *route, const char *cause)
{
	struct routes *routes = route->routes;

	routes->counters[ROUTE_BROKEN] += cause != NULL;
	if (cause != NULL && route_is_root(route) && route->outlet != NULL)
		log_failure(routes, cause);
	end_leg(&route->parent, cause);
	for (size_t i = 0; i < route->child_count; i++)
		end_leg(&route->children[i], NULL);
	if (route->outlet != NULL)
		outlet_detach(route, cause != NULL);
	if (route->outward != NULL)
		channel_close(route->outward);
	if (route->backward != NULL)
		channel_close(route->backward);
	TAILQ_REMOVE(&routes->all, route, link);
	routes->route_count--;
	seating_release(&route->setup.plan);
	secret_wipe(&route->setup.secret);
	free(route->children);
	free(route);
}

static const struct neighbour_link *find_link(const struct neighbour *neighbour, uint8_t port,
					      uint8_t far_port)
{
	for (size_t i = 0; neighbour != NULL && i < neighbour->link_count; i++)
		if (neighbour->links[i].endpoint.port == port &&
		    neighbour->links[i].far_port == far_port)
			return &neighbour->links[i];
	return NULL;
}

static bool has_lost(const struct leg *leg, const char *name, const struct neighbour *neighbour)
{
	if (strcmp(leg->name, name) != 0)
		return false;

	const struct neighbour_link *link =
		find_link(neighbour, leg->hop.endpoint.port, leg->far_port);

	return link == NULL || !endpoint_equal(&link->endpoint, &leg->hop.endpoint);
}

void route_check_links(struct route *route, const char *name, const struct neighbour *neighbour)
{
	bool lost = has_lost(&route->parent, name, neighbour);

	for (size_t i = 0; i < route->child_count; i++)
		lost |= has_lost(&route->children[i], name, neighbour);
	if (lost)
		route_end(route, "a link on the way has gone");
}

static void become_ready(struct route *route)
{
	uint8_t message = MESSAGE_READY;

	if (!route_is_root(route))
		stream_send(route->parent.stream, &(struct iovec){&message, sizeof(message)}, 1);
	if (route->outlet != NULL)
		outlet_on_ready(route);
}

static void on_child_message(void *context, const uint8_t *data, size_t length)
{
	struct leg *leg = context;

	if (leg->ready || length != 1 || data[0] != MESSAGE_READY) {
		route_end(leg->route, "a node on the way broke the protocol");
		return;
	}
	leg->ready = true;
	if (--leg->route->unready == 0)
		become_ready(leg->route);
}

static void on_closed(void *context, const char *cause)
{
	struct leg *leg = context;

	leg->stream = NULL;
	if (cause == NULL && leg != &leg->route->parent)
		cause = "a node on the way has left it";
	route_end(leg->route, cause);
}

static bool lay_leg(struct leg *leg, const char *name, uint8_t port, uint8_t far_port)
{
	const struct neighbour_link *link =
		find_link(neighbours_find(leg->route->routes->adjacent, name), port, far_port);

	if (link == NULL)
		return false;
	snprintf(leg->name, sizeof(leg->name), "%s", name);
	leg->hop.endpoint = link->endpoint;
	leg->far_port = far_port;
	return true;
}

static bool lay_legs(struct route *route)
{
	const struct setup *setup = &route->setup;
	const struct seat *seats = setup->plan.seats;
	size_t count = 0;

	route->parent.hop =
		(struct channel_hop){.seat = setup->parent_seat, .relays = setup->parent_seat != 0};
	if (!route_is_root(route) && !lay_leg(&route->parent, stream_peer(route->parent.stream),
					      seats[0].to_port, seats[0].from_port))
		return false;
	for (size_t i = 1; i < setup->plan.count; i = seating_skip(&setup->plan, i))
		count++;
	route->children = NEW_ARRAY(struct leg, count);
	for (size_t i = 1; i < setup->plan.count; i = seating_skip(&setup->plan, i)) {
		struct leg *leg = &route->children[route->child_count++];

		*leg = (struct leg){.route = route,
				    .hop.seat = setup->seat + i,
				    .hop.relays = seats[i].descendants > 0};
		if (!lay_leg(leg, seats[i].name, seats[i].from_port, seats[i].to_port))
			return false;
	}
	return true;
}

static bool open_channels(struct route *route)
{
	const struct setup *setup = &route->setup;
	struct endpoint endpoint = routed_endpoint(setup->endpoint_id);
	struct channel_hop *children = NEW_ARRAY(struct channel_hop, route->child_count);
	struct channel_config config = {
		.label = setup->label,
		.secret = &setup->secret,
		.seat = setup->seat,
		.upstream = route_is_root(route) ? NULL : &route->parent.hop,
		.branches = children,
		.branch_count = route->child_count,
		.deliver_as = route->member ? &endpoint : NULL,
		.room = route->outlet != NULL ? &route->outlet->news : NULL,
	};

	if (setup->is_line)
		endpoint.forwarders = setup->seat + setup->plan.count - 2;
	for (size_t i = 0; i < route->child_count; i++)
		children[i] = route->children[i].hop;
	route->outward = channel_open(route->routes->forwarder, &config);
	if (setup->is_line) {
		config.label |= LABEL_BACKWARD;
		config.upstream = route->child_count > 0 ? children : NULL;
		config.branches = &route->parent.hop;
		config.branch_count = !route_is_root(route);
		config.deliver_as = route_is_root(route) ? &endpoint : NULL;
		route->backward = channel_open(route->routes->forwarder, &config);
	}
	free(children);
	return route->outward != NULL && (route->backward != NULL || !setup->is_line);
}

static void invite(struct leg *child)
{
	static const struct stream_handlers handlers = {.message = on_child_message,
							.closed = on_closed};
	const struct route *route = child->route;
	const struct neighbour *node = neighbours_find(route->routes->adjacent, child->name);
	unsigned int lcore =
		route_lcore(&node->stages, node->incarnation, label_origin(route->setup.label));
	struct writer message = {0};

	child->stream = stream_open(route->routes->streams, child->name, SERVICE_ROUTE,
				    (uint8_t)lcore, &handlers, child);
	stream_set_priority(child->stream, STREAM_URGENT);
	setup_encode(&route->setup, child->hop.seat - route->setup.seat, &message);
	stream_send(child->stream, &(struct iovec){message.data, message.length}, 1);
	explicit_bzero(message.data, message.length);
	free(message.data);
}

/* Returns why it can't, or NULL. */
static const char *take_seat(struct route *route)
{
	route->member = route->setup.plan.seats[0].member;
	if (route->routes->route_count > ROUTES_MAX)
		return "a node on the way has too many routes";
	if (!lay_legs(route))
		return "a link on the way is not up";
	if (!open_channels(route))
		return "its label is in use";
	route->unready = route->child_count;
	for (size_t i = 0; i < route->child_count; i++)
		invite(&route->children[i]);
	return NULL;
}

void route_start(struct outlet *outlet, struct seating plan)
{
	struct routes *routes = outlet->routes;
	struct route *route = route_new(routes);

	route->setup = (struct setup){
		.label = label_draw(&routes->loop->random, outlet->id),
		.endpoint_id = outlet->id,
		.is_line = outlet->is_line,
		.line = outlet->line,
		.plan = plan,
	};
	random_fill(&routes->loop->random, &route->setup.secret, sizeof(route->setup.secret));
	memcpy(route->setup.root, plan.seats[0].name, NODE_NAME_SIZE);
	routes->counters[ROUTE_PLANNED]++;
	outlet_attach(outlet, route);

	const char *refusal = take_seat(route);

	if (refusal != NULL)
		route_end(route, refusal);
}

static const char *join(struct route *route, const uint8_t *data, size_t length)
{
	struct routes *routes = route->routes;
	struct setup *setup = &route->setup;

	if (route->outward != NULL || !setup_decode(reader_of(data, length), setup))
		return "its set-up was not understood";
	if (strcmp(setup->plan.seats[0].name, neighbours_own_name(routes->adjacent)) != 0)
		return "its set-up reached the wrong node";
	if (setup->is_line && setup->plan.count == 1) {
		struct outlet *outlet = line_accept(routes, setup);

		if (outlet == NULL)
			return "its line's id is in use";
		outlet_attach(outlet, route);
	}
	return take_seat(route);
}

static void on_parent_message(void *context, const uint8_t *data, size_t length)
{
	struct route *route = ((struct leg *)context)->route;
	const char *refusal = join(route, data, length);

	if (refusal != NULL) {
		route_end(route, refusal);
		return;
	}
	route->routes->counters[ROUTE_JOINED]++;
	seating_release(&route->setup.plan);
	if (route->unready == 0)
		become_ready(route);
}

void route_accept(void *context, struct stream *stream)
{
	static const struct stream_handlers handlers = {.message = on_parent_message,
							.closed = on_closed};
	struct route *route = route_new(context);

	route->parent.stream = stream;
	stream_adopt(stream, &handlers, &route->parent);
	stream_set_priority(stream, STREAM_URGENT);
}
