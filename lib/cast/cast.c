/* The casts of one lcore, and the life of each. */
#include <string.h>

#include "base/memory.h"
#include "cast/ack.h"
#include "cast/children.h"
#include "cast/packet.h"
#include "cast/uplink.h"

#define STORE_TIMEOUT_S 120
#define THROTTLE_BURST_NS (2 * MILLISECOND_NS)

static const struct counter_table cast_counters = COUNTER_TABLE("cast", CAST_COUNTERS);

static void receive_packet(void *context, const struct datagram *datagram)
{
	struct casts *casts = context;
	const struct lane_header *header = (const void *)datagram->data;
	unsigned int drop = CAST_DROP_UNKNOWN;
	struct cast *cast;

	if (datagram->length < LANE_OVERHEAD || datagram->length > LANE_OVERHEAD + BLOCK_MAX_SIZE) {
		casts->counters[CAST_DROP_MALFORMED]++;
		return;
	}
	/* Labels are short, so two casts may share one. The seal tells them apart. */
	uint16_t label = rte_be_to_cpu_16(header->label) & ~LABEL_LANE_MASK;
	TAILQ_FOREACH(cast, &casts->all, link) {
		if (label != lane_label(&cast->terms, 0) || cast->role->packet == NULL ||
		    cast->ending)
			continue;
		if (cast->role->packet(cast, datagram))
			return;
		drop = CAST_DROP_FORGED;
	}
	casts->counters[drop]++;
}

struct casts *casts_new(struct net *net, struct neighbours *neighbours, struct streams *streams,
			struct routes *routes)
{
	struct casts *casts = NEW(struct casts);

	casts->net = net;
	casts->loop = net_loop(net);
	casts->neighbours = neighbours;
	casts->streams = streams;
	casts->routes = routes;
	casts->counters = counters_of(&casts->loop->counters, &cast_counters);
	TAILQ_INIT(&casts->all);
	LIST_INIT(&casts->uplinks);
	net_on_datagram(net, DATAGRAM_CAST, receive_packet, casts);
	net_on_datagram(net, DATAGRAM_CAST_ACK, ack_receive, casts);
	streams_serve(streams, SERVICE_CAST, uplink_accept, casts);
	return casts;
}

void casts_serve(struct casts *casts, enum cast_service service, cast_accept_fn *accept,
		 void *context)
{
	casts->services[service] = (struct acceptor){accept, context};
}

void casts_stop(struct casts *casts, const char *cause)
{
	struct cast *cast;

	if (casts->stopped == NULL)
		casts->stopped = string_copy(cause);
	TAILQ_FOREACH(cast, &casts->all, link)
		cast_cancel(cast, cause);
}

bool casts_idle(const struct casts *casts)
{
	return TAILQ_EMPTY(&casts->all);
}

void casts_free(struct casts *casts)
{
	while (!LIST_EMPTY(&casts->uplinks))
		uplink_close(LIST_FIRST(&casts->uplinks), NULL);
	streams_serve(casts->streams, SERVICE_CAST, NULL, NULL);
	net_on_datagram(casts->net, DATAGRAM_CAST, NULL, NULL);
	net_on_datagram(casts->net, DATAGRAM_CAST_ACK, NULL, NULL);
	free(casts->stopped);
	free(casts);
}

struct cast *casts_find(const struct casts *casts, uint64_t id)
{
	struct cast *cast;

	TAILQ_FOREACH(cast, &casts->all, link) {
		if (cast->terms.id == id)
			break;
	}
	return cast;
}

bool casts_have_ended(const struct casts *casts, uint64_t id)
{
	for (size_t i = 0; i < MIN(casts->ended_count, ENDED_MEMORY); i++) {
		if (casts->ended[i] == id)
			return true;
	}
	return false;
}

static void destroy(struct cast *cast)
{
	timer_cancel(&cast->timer);
	TAILQ_REMOVE(&cast->casts->all, cast, link);
	cache_release(&cast->cache);
	secret_wipe(&cast->terms.secret);
	free(cast->terms.description);
	free(cast->shape.seats);
	cast->role->free(cast);
}

static void work(void *context)
{
	struct cast *cast = context;
	METER(cast->casts->loop, METER_CAST, 0);

	if (!cast->ending) {
		timer_set_after(&cast->timer, TICK_NS);
		cast->role->work(cast);
	} else if (cast->cache.pending == 0) {
		destroy(cast);
	}
}

void cast_init(struct cast *cast, struct casts *casts, const struct cast_role *role,
	       const struct terms *terms)
{
	cast->role = role;
	cast->casts = casts;
	cast->terms = *terms;
	TAILQ_INIT(&cast->children);
	timer_init(&cast->timer, casts->loop->timers, work, cast);
	cache_init(&cast->cache, NULL, terms->length, terms->block_size, &cast->timer);
	TAILQ_INSERT_TAIL(&casts->all, cast, link);
	cast_kick(cast);
}

void cast_end(struct cast *cast)
{
	struct casts *casts = cast->casts;

	children_close(cast);
	casts->ended[casts->ended_count++ % ENDED_MEMORY] = cast->terms.id;
	cast->ending = true;
	cast_kick(cast);
}

void cast_cancel(struct cast *cast, const char *cause)
{
	if (!cast->ending)
		cast->role->cancel(cast, cause);
}

struct cast_progress cast_progress(const struct cast *cast)
{
	return cast->role->progress(cast);
}

const char *cast_store_fault(const struct cast *cast)
{
	const struct cache *cache = &cast->cache;

	if (cache->failure == NULL && cache->pending > 0 &&
	    cast_now_ns(cast) - cache->busy_since_ns > STORE_TIMEOUT_S * SECOND_NS)
		return "the disk has not answered for " RTE_STR(STORE_TIMEOUT_S) " s";
	return cache->failure;
}

void cast_notify(struct cast *cast, enum notice_kind kind, unsigned int member, const void *text,
		 size_t length)
{
	struct range only = {member, member + 1};

	cast->role->notice(cast, &(struct notice){.kind = kind,
						  .text = length > 0 ? text : "",
						  .text_length = length,
						  .members = {.ranges = &only, .count = 1}});
}

size_t cast_allowance(struct cast *cast)
{
	const struct throttle *throttle = &cast->throttle;

	if (throttle->rate_bps == 0)
		return SIZE_MAX;
	if (throttle->next_ns > cast_now_ns(cast)) {
		timer_set_by(&cast->timer, throttle->next_ns);
		return 0;
	}
	return MAX(1, throttle->rate_bps / 8 / (SECOND_NS / THROTTLE_BURST_NS));
}

void cast_spend(struct cast *cast, size_t bytes)
{
	struct throttle *throttle = &cast->throttle;
	uint64_t now_ns = cast_now_ns(cast);

	if (throttle->rate_bps == 0)
		return;
	/* Time that a late timer has cost is made up, but idle time is not saved. */
	throttle->next_ns = MAX(throttle->next_ns, now_ns - MIN(now_ns, THROTTLE_BURST_NS)) +
			    bytes * 8 * SECOND_NS / throttle->rate_bps;
}
