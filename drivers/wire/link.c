#include "drivers/wire/link.h"

#define FRAME_OVERHEAD 24	    /* preamble 8, checksum 4, gap 12 */
#define BYTE_BIT_NS (8 * SECOND_NS) /* the time of one byte at one bit per second */

static uint64_t now_ns(const struct link *link)
{
	return link->in.timer.timers->now_ns;
}

static uint64_t bytes_ns(const struct link *link, size_t bytes)
{
	uint64_t rate_bps = link->shape.rate_bps;

	return rate_bps == 0 ? 0 : (uint64_t)((double)bytes * BYTE_BIT_NS / (double)rate_bps + 0.5);
}

static uint64_t run_ns(const struct link *link, struct run run)
{
	return bytes_ns(link, run_bytes(run) + (size_t)run.count * FRAME_OVERHEAD);
}

/* The time at which the queue would be empty, if it were full now. */
static uint64_t full_ns(const struct link *link)
{
	if (link->shape.queue_bytes == 0 || link->shape.rate_bps == 0)
		return TIME_NEVER;
	return now_ns(link) + bytes_ns(link, link->shape.queue_bytes);
}

static bool has_landed(const struct way *way, uint64_t by_ns)
{
	return way->flights.count > 0 && flights_at(&way->flights, 0)->due_ns <= by_ns;
}

static bool tap_passes(const struct way *way, struct run run, unsigned int index)
{
	if (way->tap == NULL)
		return true;

	struct run packet = run_copy_packet(run, index);
	bool passes = way->tap(way->tap_context, packet.parcel->bytes, packet.parcel->length);

	run_release(packet);
	return passes;
}

/* ---- Towards the switch ---- */

bool link_is_full(const struct link *link)
{
	return link->out.idle_ns >= full_ns(link);
}

static void queue_out(struct link *link, struct run run)
{
	if (run.count == 0)
		return;

	uint64_t duration_ns = run_ns(link, run);

	link->out.idle_ns = MAX(link->out.idle_ns, now_ns(link)) + duration_ns;
	if (flights_add(&link->out.flights, (struct flight){run, link->out.idle_ns, duration_ns}) ==
	    0)
		timer_set(&link->out.timer, link->out.idle_ns);
}

void link_send(struct link *link, struct run run)
{
	unsigned int start = 0;

	link->counts.sent_packets += run.count;
	link->counts.sent_bytes += run_bytes(run);
	for (unsigned int i = 0; i < run.count; i++) {
		if (!tap_passes(&link->out, run, i)) {
			queue_out(link, run_part(run, start, i - start));
			start = i + 1;
		}
	}
	queue_out(link, run_part(run, start, run.count - start));
}

static void reach_switch_by(struct link *link, uint64_t by_ns)
{
	while (has_landed(&link->out, by_ns)) {
		struct flight flight = flights_take(&link->out.flights);

		if (link->state == WIRE_WHOLE)
			link->at_switch(link, flight.run, flight.duration_ns);
		run_release(flight.run);
	}
	if (link->out.flights.count > 0)
		timer_set(&link->out.timer, flights_at(&link->out.flights, 0)->due_ns);
}

static void reach_switch(void *context)
{
	reach_switch_by(context, now_ns(context));
}

/* ---- Towards the port ---- */

static void wake_by(struct link *link, uint64_t due_ns)
{
	timer_set_by(&link->in.timer, MAX(due_ns, link->wake_after_ns));
}

static void launch(struct link *link, struct run run, uint64_t due_ns)
{
	flights_add(&link->in.flights, (struct flight){.run = run, .due_ns = due_ns});
	wake_by(link, due_ns);
}

static bool happens(struct link *link, double chance)
{
	return chance > 0 && (double)random_u64(&link->random) * 0x1p-64 < chance;
}

enum harm {
	HARM_LOSS = 1 << 0,
	HARM_REORDER = 1 << 1,
	HARM_DUPLICATE = 1 << 2,
	HARM_CORRUPT = 1 << 3,
};

static unsigned int draw_harm(struct link *link, struct run run, unsigned int index)
{
	const struct wire_link *shape = &link->shape;

	if (!tap_passes(&link->in, run, index) || happens(link, shape->loss) ||
	    (shape->mtu != 0 &&
	     run_bytes(run_part(run, index, 1)) > (size_t)shape->mtu + RTE_ETHER_HDR_LEN))
		return HARM_LOSS;

	unsigned int harm = happens(link, shape->reorder) ? HARM_REORDER : 0;

	harm |= happens(link, shape->duplicate) ? HARM_DUPLICATE : 0;
	return harm | (happens(link, shape->corrupt) ? HARM_CORRUPT : 0);
}

static void deliver_harmed(struct link *link, struct run packet, unsigned int harm, uint64_t due_ns)
{
	struct run copy = run_copy_packet(packet, 0);

	if (harm & HARM_CORRUPT) {
		/* Ethernet's own checksum is not modelled, so its header is spared. */
		uint64_t bit = random_below(
			&link->random, 8 * (uint64_t)(copy.parcel->length - RTE_ETHER_HDR_LEN));

		copy.parcel->bytes[RTE_ETHER_HDR_LEN + bit / 8] ^= 1 << bit % 8;
	}
	if (harm & HARM_REORDER) /* behind the rest of its train, which arrives as one */
		due_ns = link->in.idle_ns + link->shape.delay_ns +
			 random_below(&link->random, MAX(WIRE_REORDER_NS, link->shape.delay_ns));
	launch(link, copy, due_ns);
	if (harm & HARM_DUPLICATE)
		launch(link, copy, due_ns);
	run_release(copy);
}

/* Drops the tail of a run that the queue has no room for. An empty queue takes one packet. */
static struct run admit(struct link *link, struct run run, uint64_t start_ns)
{
	uint64_t limit_ns = full_ns(link);
	unsigned int offered = run.count;
	unsigned int least = link->in.idle_ns <= now_ns(link);

	while (run.count > least && start_ns + run_ns(link, run) > limit_ns)
		run.count--;
	link->counts.overflowed += offered - run.count;
	return run;
}

/* When the first `count` packets of the run that was queued last have arrived. */
static uint64_t arrival_ns(const struct link *link, struct run run, unsigned int count)
{
	uint64_t rest_ns =
		count < run.count ? run_ns(link, run_part(run, count, run.count - count)) : 0;

	return link->in.idle_ns - MIN(rest_ns, link->in.idle_ns) + link->shape.delay_ns;
}

static void deliver_unharmed(struct link *link, struct run run, unsigned int start,
			     unsigned int end)
{
	if (end > start)
		launch(link, run_part(run, start, end - start), arrival_ns(link, run, end));
}

/*
 * The switch learns of a train only when all of it is there, but a real one would have passed on
 * each packet as it came. So the train's time on this link may overlap its time on the last.
 */
void link_deliver(struct link *link, struct run run, uint64_t duration_ns)
{
	uint64_t start_ns = MAX(link->in.idle_ns, now_ns(link) - MIN(duration_ns, now_ns(link)));
	unsigned int start = 0;

	run = admit(link, run, start_ns);
	if (run.count == 0)
		return;
	link->in.idle_ns = MAX(start_ns + run_ns(link, run),
			       now_ns(link) + run_ns(link, run_part(run, run.count - 1, 1)));
	for (unsigned int i = 0; i < run.count; i++) {
		unsigned int harm = draw_harm(link, run, i);

		if (harm == 0)
			continue;
		deliver_unharmed(link, run, start, i);
		start = i + 1;
		if (harm == HARM_LOSS)
			link->counts.lost++;
		else
			deliver_harmed(link, run_part(run, i, 1), harm,
				       arrival_ns(link, run, i + 1));
	}
	deliver_unharmed(link, run, start, run.count);
}

void link_inject(struct link *link, struct run run)
{
	launch(link, run, now_ns(link));
}

static void reach_port(void *context)
{
	struct link *link = context;
	const struct flights *flights = &link->in.flights;
	size_t next = 0;

	link->wake_after_ns = now_ns(link) + link->at_port(link);
	while (next < flights->count && flights_at(flights, next)->due_ns <= now_ns(link))
		next++;
	if (next < flights->count)
		wake_by(link, flights_at(flights, next)->due_ns);
}

bool link_take_arrived(struct link *link, struct run *run)
{
	while (has_landed(&link->in, now_ns(link))) {
		*run = flights_take(&link->in.flights).run;
		if (link->state == WIRE_WHOLE)
			return true;
		link->counts.lost += run->count;
		run_release(*run);
	}
	return false;
}

void link_init(struct link *link, struct timers *timers)
{
	timer_init(&link->out.timer, timers, reach_switch, link);
	timer_init(&link->in.timer, timers, reach_port, link);
}

void link_release(struct link *link)
{
	reach_switch_by(link, TIME_NEVER);
	flights_release(&link->out.flights);
	flights_release(&link->in.flights);
	timer_cancel(&link->out.timer);
	timer_cancel(&link->in.timer);
}
