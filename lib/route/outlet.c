/* Keeps a routed endpoint working while its routes come and go. */
#include "route/internal.h"

/* A new map makes it try at once, so this matters only when the map is slow to come. */
#define RETRY_MIN_NS (5 * MILLISECOND_NS)
#define RETRY_MAX_NS (500 * MILLISECOND_NS)

struct outlet *outlet_find(const struct routes *routes, uint64_t id)
{
	struct outlet *outlet;

	HASH_FIND(hh, routes->outlets, &id, sizeof(id), outlet);
	return outlet;
}

static bool is_ready(const struct route *route)
{
	return route->outward != NULL && route->unready == 0;
}

static void choose_channel(struct outlet *outlet)
{
	const struct route *first = TAILQ_FIRST(&outlet->served_by);

	outlet->channel = NULL;
	if (first != NULL && is_ready(first))
		outlet->channel = route_is_root(first) ? first->outward : first->backward;
	timer_set_now(&outlet->news);
}

/* Ends the routes that this node set up, but for one. */
static void end_own_routes(struct outlet *outlet, const struct route *kept)
{
	struct route *route, *next;

	TAILQ_FOREACH_SAFE(route, &outlet->served_by, outlet_link, next)
		if (route != kept && route_is_root(route))
			route_end(route, NULL);
}

static void replan(void *context)
{
	struct outlet *outlet = context;
	struct seating plan = outlet->ops->plan(outlet);
	struct route *route, *next, *same = NULL;

	timer_cancel(&outlet->retry);
	TAILQ_FOREACH_SAFE(route, &outlet->served_by, outlet_link, next) {
		if (!route_is_root(route))
			continue;
		if (seating_equal(&route->setup.plan, &plan))
			same = route;
		else if (plan.count == 0 || !is_ready(route))
			route_end(route, NULL);
	}
	if (same == NULL && plan.count > 0)
		route_start(outlet, plan);
	else
		seating_release(&plan);
}

void outlet_want(struct outlet *outlet)
{
	outlet->wanted = true;
	outlet->retry_ns = RETRY_MIN_NS;
	timer_set_now(&outlet->retry);
	timer_set_now(&outlet->news);
}

void outlet_attach(struct outlet *outlet, struct route *route)
{
	route->outlet = outlet;
	TAILQ_INSERT_TAIL(&outlet->served_by, route, outlet_link);
}

void outlet_on_ready(struct route *route)
{
	struct outlet *outlet = route->outlet;

	TAILQ_REMOVE(&outlet->served_by, route, outlet_link);
	TAILQ_INSERT_HEAD(&outlet->served_by, route, outlet_link);
	if (route_is_root(route))
		end_own_routes(outlet, route);
	choose_channel(outlet);
	for (size_t i = 0; i < outlet->held_count; i++)
		channel_send(outlet->channel, outlet->held[i].mbuf, outlet->held[i].datagram_size);
	outlet->held_count = 0;
}

void outlet_detach(struct route *route, bool broken)
{
	struct outlet *outlet = route->outlet;

	TAILQ_REMOVE(&outlet->served_by, route, outlet_link);
	choose_channel(outlet);
	if (!broken || !outlet->wanted || !route_is_root(route))
		return;
	timer_set_by(&outlet->retry, loop_now_ns(outlet->routes->loop) + outlet->retry_ns);
	outlet->retry_ns = MIN(2 * outlet->retry_ns, RETRY_MAX_NS);
}

static void drop(struct routes *routes, struct rte_mbuf *payload)
{
	routes->counters[ROUTE_DROP_DOWN]++;
	rte_pktmbuf_free(payload);
}

void outlet_send(void *context, uint64_t id, struct rte_mbuf *payload, size_t datagram_size)
{
	struct routes *routes = context;
	struct outlet *outlet = outlet_find(routes, id);

	if (unlikely(outlet == NULL)) {
		drop(routes, payload);
		return;
	}
	outlet->used = true;
	if (likely(outlet->channel != NULL)) {
		channel_send(outlet->channel, payload, datagram_size);
		return;
	}
	if (outlet->is_line && outlet->held_count < HELD_MAX)
		outlet->held[outlet->held_count++] = (struct held_train){payload, datagram_size};
	else
		drop(routes, payload);
	if (!outlet->wanted)
		outlet_want(outlet);
}

void outlet_rest(struct outlet *outlet)
{
	outlet->wanted = false;
	timer_cancel(&outlet->retry);
	end_own_routes(outlet, NULL);
	while (outlet->held_count > 0)
		drop(outlet->routes, outlet->held[--outlet->held_count].mbuf);
}

static void tell_news(void *context)
{
	struct outlet *outlet = context;

	outlet->ops->changed(outlet);
}

/* Any home that names this lcore will do here, and spreads the routes over other nodes' lcores. */
static uint64_t draw_id(struct routes *routes)
{
	struct random *random = &routes->loop->random;
	unsigned int lcores = net_lcore_count(routes->net);
	struct route_origin origin = {
		.home = net_lcore(routes->net) +
			lcores * random_below(random, (UINT8_MAX + 1) / lcores),
		.mark = route_mark(neighbours_own_incarnation(routes->adjacent)),
	};

	return routed_id_draw(random, origin);
}

void outlet_init(struct outlet *outlet, struct routes *routes, const struct outlet_ops *ops,
		 uint64_t id)
{
	while (id == 0 || outlet_find(routes, id) != NULL)
		id = draw_id(routes);
	*outlet = (struct outlet){.routes = routes, .ops = ops, .id = id};
	TAILQ_INIT(&outlet->served_by);
	timer_init(&outlet->retry, routes->loop->timers, replan, outlet);
	timer_init(&outlet->news, routes->loop->timers, tell_news, outlet);
	HASH_ADD(hh, routes->outlets, id, sizeof(outlet->id), outlet);
}

void outlet_release(struct outlet *outlet)
{
	struct route *route, *next;

	outlet_rest(outlet);
	TAILQ_FOREACH_SAFE(route, &outlet->served_by, outlet_link, next)
		route_end(route, NULL);
	timer_cancel(&outlet->news);
	HASH_DEL(outlet->routes->outlets, outlet);
}
