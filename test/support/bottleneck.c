#include "test/support/bottleneck.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/timer.h"

#define TRAIN_PACKETS 44
#define TCP_JITTER_NS (150 * MICROSECOND_NS)
#define CAST_JITTER_NS (6 * MILLISECOND_NS)

struct report {
	STAILQ_ENTRY(report) link;
	uint64_t due_ns;
	struct congestion_stamp stamp;
	uint64_t delivered;
	uint64_t lost;
};

struct flow {
	struct simulation *simulation;
	struct congestion *congestion;
	bool is_rival;
	struct timer pacer;
	struct timer reporter;
	STAILQ_HEAD(, report) reports;
	struct report open;
	uint64_t in_flight;
	double busy_ns;
};

struct simulation {
	struct bottleneck setup;
	struct timers timers;
	struct random random;
	double byte_ns;
	double free_ns; /* when the queue will be empty */
	double packets;
	double overflowed;
	double queued_ns;
	double wake_ups;
};

static uint64_t up_to(struct simulation *simulation, uint64_t limit)
{
	return random_below(&simulation->random, limit + 1);
}

/* Returns whether it arrives. */
static bool send_packet(struct flow *flow)
{
	struct simulation *simulation = flow->simulation;
	const struct bottleneck *setup = &simulation->setup;
	double now_ns = (double)simulation->timers.now_ns;
	double start_ns = MAX(simulation->free_ns, now_ns);
	double packet_ns = BOTTLENECK_PACKET * simulation->byte_ns;
	bool overflows = start_ns - now_ns > (double)setup->buffer_bytes * simulation->byte_ns;

	if (start_ns >= (double)setup->warm_up_ns && start_ns < (double)setup->duration_ns) {
		simulation->packets++;
		simulation->overflowed += overflows;
		simulation->queued_ns += start_ns - now_ns;
		flow->busy_ns += overflows ? 0 : packet_ns;
	}
	if (overflows)
		return false;
	simulation->free_ns = start_ns + packet_ns;
	return setup->loss == 0 ||
	       (double)up_to(simulation, UINT32_MAX) >= setup->loss * UINT32_MAX;
}

static void close_report(struct flow *flow)
{
	struct simulation *simulation = flow->simulation;
	uint64_t due_ns = MAX((uint64_t)simulation->free_ns, simulation->timers.now_ns) +
			  simulation->setup.rtt_ns +
			  up_to(simulation, simulation->setup.ack_jitter_ns);
	struct report *report = memory_copy(&flow->open, sizeof(*report));

	report->due_ns = MAX(due_ns, flow->open.due_ns);
	flow->open = (struct report){.due_ns = report->due_ns};
	STAILQ_INSERT_TAIL(&flow->reports, report, link);
	timer_set_by(&flow->reporter, report->due_ns);
}

static void send_train(struct flow *flow, size_t packets)
{
	flow->open.stamp = congestion_on_send(flow->congestion, flow->simulation->timers.now_ns,
					      packets * BOTTLENECK_PACKET, flow->in_flight);
	flow->in_flight += packets * BOTTLENECK_PACKET;
	for (size_t i = 0; i < packets; i++)
		*(send_packet(flow) ? &flow->open.delivered : &flow->open.lost) +=
			BOTTLENECK_PACKET;
	if (flow->open.delivered + flow->open.lost >= flow->simulation->setup.poll_bytes)
		close_report(flow);
}

static void send_as_rival(struct flow *flow)
{
	const struct bottleneck *setup = &flow->simulation->setup;

	while (flow->in_flight < setup->rival_bytes &&
	       flow->simulation->timers.now_ns <= setup->rival_ends_ns - 1)
		send_train(flow, TRAIN_PACKETS / 4);
}

static void send_all(struct flow *flow)
{
	struct simulation *simulation = flow->simulation;

	if (flow->is_rival) {
		send_as_rival(flow);
		return;
	}
	for (;;) {
		size_t packets =
			MIN(congestion_burst(flow->congestion) / BOTTLENECK_PACKET, TRAIN_PACKETS);
		uint64_t next_ns = congestion_next_send_ns(flow->congestion);

		if (flow->in_flight + packets * BOTTLENECK_PACKET >
		    congestion_window(flow->congestion))
			return;
		if (next_ns > simulation->timers.now_ns) {
			timer_set_by(&flow->pacer,
				     next_ns + up_to(simulation, simulation->setup.late_timer_ns));
			return;
		}
		send_train(flow, packets);
	}
}

static void wake_up(void *context)
{
	struct flow *flow = context;

	flow->simulation->wake_ups++;
	send_all(flow);
}

static void take_report(void *context)
{
	struct flow *flow = context;
	struct report *report = STAILQ_FIRST(&flow->reports);
	uint64_t now_ns = flow->simulation->timers.now_ns;

	flow->in_flight -= report->delivered + report->lost;
	congestion_on_ack(flow->congestion, now_ns,
			  &(struct congestion_ack){&report->stamp, report->delivered, report->lost,
						   flow->in_flight,
						   now_ns - report->stamp.sent_ns});
	STAILQ_REMOVE_HEAD(&flow->reports, link);
	free(report);
	if (!STAILQ_EMPTY(&flow->reports))
		timer_set(&flow->reporter, STAILQ_FIRST(&flow->reports)->due_ns);
	send_all(flow);
}

static void flow_start(struct flow *flow, struct simulation *simulation, unsigned int index)
{
	const struct bottleneck *setup = &simulation->setup;
	struct congestion_config config = {
		.packet_size = BOTTLENECK_PACKET,
		.min_window = MAX((size_t)4 * BOTTLENECK_PACKET, 2 * setup->poll_bytes),
		.jitter_ns = setup->poll_bytes > 0 ? CAST_JITTER_NS : TCP_JITTER_NS,
		.max_rate_bps = setup->max_rate_bps,
	};

	*flow = (struct flow){
		.simulation = simulation,
		.congestion = congestion_new(&config, index * setup->stagger_ns),
		.is_rival = index == 0 && setup->rival_bytes > 0,
	};
	STAILQ_INIT(&flow->reports);
	timer_init(&flow->pacer, &simulation->timers, wake_up, flow);
	timer_init(&flow->reporter, &simulation->timers, take_report, flow);
	timer_set(&flow->pacer, index * setup->stagger_ns);
}

static void flow_release(struct flow *flow)
{
	for (struct report *report; (report = STAILQ_FIRST(&flow->reports)) != NULL; free(report))
		STAILQ_REMOVE_HEAD(&flow->reports, link);
	congestion_free(flow->congestion);
}

struct bottleneck_result bottleneck_run(const struct bottleneck *setup)
{
	struct simulation simulation = {
		.setup = *setup,
		.random = random_seeded(setup->seed),
		.byte_ns = 8.0 * SECOND_NS / setup->rate_bps,
	};
	struct flow flows[BOTTLENECK_FLOWS_MAX];
	unsigned int count = MAX(setup->flows, 1);
	struct bottleneck_result result = {0};

	if (setup->buffer_bytes == 0)
		simulation.setup.buffer_bytes =
			(size_t)(100.0 * MILLISECOND_NS / simulation.byte_ns);
	for (unsigned int i = 0; i < count; i++)
		flow_start(&flows[i], &simulation, i);
	while (timers_step(&simulation.timers, setup->duration_ns))
		;
	for (unsigned int i = 0; i < count; i++) {
		result.shares[i] =
			flows[i].busy_ns / (double)(setup->duration_ns - setup->warm_up_ns);
		result.busy += result.shares[i];
		flow_release(&flows[i]);
	}
	result.overflow = simulation.overflowed / simulation.packets;
	result.queue_ns = simulation.queued_ns / simulation.packets;
	result.wake_ups_per_second = simulation.wake_ups * SECOND_NS / (double)setup->duration_ns;
	timers_release(&simulation.timers);
	return result;
}
