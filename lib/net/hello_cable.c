/*
 * A port with one node behind it is on a cable, where a route can go round a fault if it is found
 * quickly. There, only an answer shows that a link works, so one that is dead one way goes too.
 */
#include "net/hello_internal.h"

#define TICK_NS (50 * MILLISECOND_NS)
/* One end asks at every other tick. Its questions answer the other end, which then needn't ask. */
#define ASKER_QUIET_NS (60 * MILLISECOND_NS)
#define ANSWERER_QUIET_NS (110 * MILLISECOND_NS)
/* Two nodes with four ports each on one segment. */
#define CABLE_LINKS_MAX 8

/* A few pulls by hand cost nothing. After those, each loss doubles the time that the port rests. */
#define FREE_FLAPS 4
#define FLAPS_MAX 10
#define FIRST_REST_NS (250 * MILLISECOND_NS)
#define FLAP_FORGIVEN_NS (10 * SECOND_NS)

static bool is_on_cable(const struct beacon *beacon)
{
	uint64_t far = 0;
	const struct link *link;

	if (beacon->link_count > CABLE_LINKS_MAX)
		return false;
	LIST_FOREACH(link, &beacon->links, on_port) {
		if (link->neighbour == NULL || link->incarnation == beacon->hellos->incarnation)
			continue;
		if (far != 0 && far != link->incarnation)
			return false;
		far = link->incarnation;
	}
	return true;
}

static void check(struct hellos *hellos, struct link *link)
{
	bool we_ask = hellos->incarnation != link->incarnation
			      ? hellos->incarnation < link->incarnation
			      : link->endpoint.port < link->published.far_port;

	if (loop_now_ns(hellos->loop) - link->answered_ns >
	    (we_ask ? ASKER_QUIET_NS : ANSWERER_QUIET_NS))
		link_doubt(hellos, link);
}

/* Returns whether the port has a link to watch. */
static bool tick_port(struct beacon *beacon)
{
	bool was_on_cable = beacon->on_cable;
	bool watched = false;
	struct link *link;

	beacon->on_cable = is_on_cable(beacon);
	if (!beacon->on_cable)
		return false;
	LIST_FOREACH(link, &beacon->links, on_port) {
		if (link->neighbour == NULL)
			continue;
		if (!was_on_cable && link->doubted && !link->has_rival)
			exchange_doubt(beacon->hellos, link, CABLE_TRIES);
		check(beacon->hellos, link);
		watched = true;
	}
	return watched;
}

static void tick(void *context)
{
	struct hellos *hellos = context;
	bool watched = false;

	for (unsigned int port = 0; port < net_port_count(hellos->net); port++)
		watched |= tick_port(&hellos->beacons[port]);
	if (watched)
		timer_set_after(&hellos->cable_timer, TICK_NS);
}

void cables_init(struct hellos *hellos)
{
	timer_init(&hellos->cable_timer, hellos->loop->timers, tick, hellos);
}

void cables_review(struct hellos *hellos, unsigned int port)
{
	struct beacon *beacon = &hellos->beacons[port];

	beacon->on_cable = beacon->on_cable && is_on_cable(beacon);
	timer_set_by(&hellos->cable_timer, loop_now_ns(hellos->loop) + TICK_NS);
}

bool link_is_on_cable(const struct hellos *hellos, const struct link *link)
{
	return link->neighbour != NULL && hellos->beacons[link->endpoint.port].on_cable;
}

bool link_note_answer(struct hellos *hellos, struct link *link, const struct hello *hello)
{
	if (!hello_answers(hellos, hello, link->answered_sequence))
		return false;

	uint64_t took_ns = hello_age_ns(hellos, hello->answer.sequence);

	link->round_trip_ns =
		link->answered_sequence == 0 ? took_ns : MIN(link->round_trip_ns, took_ns);
	link->answered_sequence = hello->answer.sequence;
	link->answered_ns = loop_now_ns(hellos->loop);
	return true;
}

bool beacon_has_neighbour(const struct beacon *beacon)
{
	const struct link *link;

	LIST_FOREACH(link, &beacon->links, on_port)
		if (link->neighbour != NULL)
			return true;
	return false;
}

void beacon_note_flap(struct beacon *beacon)
{
	struct hellos *hellos = beacon->hellos;
	uint64_t now_ns = loop_now_ns(hellos->loop);
	uint64_t forgiven = (now_ns - beacon->flapped_ns) / FLAP_FORGIVEN_NS;

	beacon->flaps = MIN(beacon->flaps - MIN(beacon->flaps, forgiven) + 1, FLAPS_MAX);
	beacon->flapped_ns = now_ns;
	if (beacon->flaps <= FREE_FLAPS)
		return;

	uint64_t rest_ns = FIRST_REST_NS << (beacon->flaps - FREE_FLAPS - 1);

	hellos->counters[HELLO_DAMPED]++;
	log_event(hellos->loop->log, LOG_LEVEL_WARNING,
		  "port %s: the link keeps failing, so it stays out of use for %.2f s",
		  net_port(hellos->net, beacon->port)->name, (double)rest_ns / SECOND_NS);
	timer_set_after(&beacon->rest_timer, rest_ns);
}
