#include "node/poller.h"

#include <string.h>

#include <rte_cycles.h>
#include <rte_lcore.h>

#include "net/stack.h"
#include "program/program.h"

/* A busy port may keep the other descriptors waiting this long. */
#define LOOK_INTERVAL_NS (100 * MICROSECOND_NS)
/* Looking at a device's ring is free and waking from it is slow, so an lcore spins there. */
#define RING_SPIN_NS (50 * MICROSECOND_NS)
/* Without a descriptor, a nap adds at most this share to the silence before it... */
#define NAP_DIVISOR 8
/* ...and at most this much, which keeps an idle node under 1% of a core. */
#define NAP_MAX_NS (5 * MILLISECOND_NS)

#define LCORE_COUNTERS(X)                                              \
	X(LCORE_BURSTS, "bursts", "bursts of frames taken from ports") \
	X(LCORE_WAITS, "waits", "times that an lcore had nothing left to do")
enum {
	LCORE_COUNTERS(COUNTER_ID)
};
static const struct counter_table lcore_counters = COUNTER_TABLE("lcore", LCORE_COUNTERS);

/* A kernel port costs a system call to look at, so it waits until its descriptor says so. */
static bool is_ring(const struct port *port)
{
	return port->fd < 0 || strcmp(port->driver->name, "ethdev") == 0;
}

static bool take_bursts(struct poller *poller)
{
	bool any = false;

	for (unsigned int i = 0; i < poller->port_count; i++) {
		struct polled_port *port = &poller->ports[i];

		if (!port->ready)
			continue;
		if (net_poll(poller->lcore->net, port->index) > 0) {
			poller->counters[LCORE_BURSTS]++;
			any = true;
		} else {
			port->ready = port->steady;
		}
	}
	return any;
}

static bool tell_ports(struct poller *poller, bool asleep)
{
	bool may_sleep = true;

	for (unsigned int i = 0; i < poller->port_count; i++) {
		struct port *port = poller->ports[i].port;

		if (port->driver->sleep != NULL && !port->driver->sleep(port, asleep) && asleep) {
			poller->ports[i].ready = true;
			may_sleep = false;
		}
	}
	return may_sleep;
}

static void look(struct poller *poller, bool block)
{
	reactor_poll(&poller->reactor, block);
	poller->looked_ns = loop_now_ns(&poller->loop);
}

static void doze(struct poller *poller, uint64_t idle_ns)
{
	if (poller->blind)
		timer_set_after(&poller->nap, MIN(idle_ns / NAP_DIVISOR, NAP_MAX_NS));
	poller->counters[LCORE_WAITS]++;
	look(poller, tell_ports(poller, true) && programs_rest(poller->lcore->programs));
	tell_ports(poller, false);
	timer_cancel(&poller->nap);
}

static void rest(struct poller *poller, uint64_t now_ns)
{
	if (linger_goes_on(&poller->linger, now_ns))
		look(poller, false);
	else
		doze(poller, now_ns - poller->worked_ns);
}

static bool has_unready_descriptors(const struct poller *poller)
{
	size_t known = REACTOR_OWN_WATCHES;

	for (unsigned int i = 0; i < poller->port_count; i++)
		known += poller->ports[i].ready && poller->ports[i].watch.events != 0;
	return poller->reactor.watch_count > known;
}

static uint64_t read_cycles(void)
{
	return rte_rdtsc();
}

/* The gaps are random, since work comes in patterns that a fixed one would keep step with. */
static void consider_sample(struct poller *poller)
{
	if (likely(poller->passes_to_sample-- > 0))
		return;
	poller->passes_to_sample = random_below(&poller->sampler, 2 * METER_SAMPLING - 1);
	meter_begin_sample(&poller->loop.meter, read_cycles);
}

/* Frames received, less the hellos, which come all the time and are followed by nothing. */
static uint64_t count_traffic(const struct poller *poller)
{
	return poller->loop.meter.packets[METER_NET] - poller->loop.meter.packets[METER_HELLO];
}

static void run_pass(struct poller *poller)
{
	consider_sample(poller);

	uint64_t hellos = poller->loop.meter.packets[METER_HELLO];
	uint64_t traffic = count_traffic(poller);
	bool received = take_bursts(poller);
	bool only_hellos = poller->loop.meter.packets[METER_HELLO] != hellos &&
			   count_traffic(poller) == traffic;
	bool submitted = programs_poll(poller->lcore->programs);
	bool ran = reactor_run(&poller->reactor) > 0 || submitted;
	uint64_t now_ns = loop_now_ns(&poller->loop);
	uint64_t ended_ns = received || ran ? clock_now_ns() : now_ns;

	poller->loop.busy_ns += ended_ns - now_ns;
	if ((received && !only_hellos) || submitted)
		linger_on_work(&poller->linger, now_ns, ended_ns);
	if (unlikely(poller->loop.meter.clock != NULL))
		meter_end_sample(&poller->loop.meter);
	/* Neither a hello nor a lone timer is a reason to spin, or to take shorter naps. */
	if ((received && !only_hellos) ||
	    (ran && timers_next_ns(poller->loop.timers) < now_ns + RING_SPIN_NS))
		poller->worked_ns = now_ns;
	if (!poller->running)
		return;
	if (!received && now_ns - poller->worked_ns >= poller->spin_ns)
		rest(poller, ended_ns);
	else if (now_ns - poller->looked_ns >= LOOK_INTERVAL_NS && has_unready_descriptors(poller))
		look(poller, false);
	else
		reactor_tick(&poller->reactor);
}

static void *run(void *context)
{
	struct poller *poller = context;
	char name[16];

	snprintf(name, sizeof(name), "weft-lcore%u", poller->lcore->index);
	pthread_setname_np(pthread_self(), name);
	rte_thread_register();
	reactor_tick(&poller->reactor);
	while (poller->running)
		run_pass(poller);
	rte_thread_unregister();
	return NULL;
}

static void port_readable(void *context, uint32_t events UNUSED)
{
	((struct polled_port *)context)->ready = true;
}

static void add_port(struct poller *poller, unsigned int index)
{
	struct port *port = poller->lcore->node->ports[index];
	struct polled_port *polled = &poller->ports[poller->port_count++];

	*polled = (struct polled_port){.port = port, .index = index};
	poller->blind |= port->fd < 0;
	watch_init(&polled->watch, &poller->reactor, port->fd, port_readable, polled);
	port->watch = &polled->watch;
}

void poller_follow_plan(struct poller *poller)
{
	const struct lcore *lcore = poller->lcore;
	bool always = lcore->node->pipeline->lcores[lcore->index].poll == POLL_ALWAYS;

	poller->spin_ns = always ? TIME_NEVER : 0;
	for (unsigned int i = 0; i < poller->port_count; i++) {
		struct polled_port *polled = &poller->ports[i];

		polled->ready = true;
		polled->steady = always || is_ring(polled->port);
		if (is_ring(polled->port))
			poller->spin_ns = MAX(poller->spin_ns, RING_SPIN_NS);
		watch_set(&polled->watch, !always && polled->port->fd >= 0 ? EPOLLIN : 0);
	}
}

static void end_nap(void *context UNUSED)
{
}

bool poller_open(struct poller *poller, struct log *log, struct error *error)
{
	*poller = (struct poller){0};
	if (!reactor_open(&poller->reactor, error))
		return false;
	poller->loop = reactor_loop(&poller->reactor, log);
	poller->counters = counters_of(&poller->loop.counters, &lcore_counters);
	poller->sampler = random_seeded(1);
	linger_open(&poller->linger);
	timer_init(&poller->nap, poller->loop.timers, end_nap, NULL);
	return true;
}

static int create_thread(struct poller *poller, int cpu)
{
	pthread_attr_t attributes;
	cpu_set_t cpus;

	pthread_attr_init(&attributes);
	if (cpu >= 0) {
		CPU_ZERO(&cpus);
		CPU_SET(cpu, &cpus);
		pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);
	}

	int failure = pthread_create(&poller->thread, &attributes, run, poller);

	pthread_attr_destroy(&attributes);
	return failure;
}

bool poller_start(struct poller *poller, struct lcore *lcore, struct error *error)
{
	const struct pipeline_lcore *plan = &lcore->node->pipeline->lcores[lcore->index];

	poller->lcore = lcore;
	for (unsigned int i = 0; i < lcore->node->port_count; i++)
		if (plan->receives[i])
			add_port(poller, i);
	poller_follow_plan(poller);
	poller->running = true;

	int failure = create_thread(poller, plan->cpu);

	if (failure != 0)
		poller->running = false;
	return failure == 0 || error_set(error, "cannot start an lcore: %s", strerror(failure));
}

static void end(struct task *task)
{
	CONTAINER_OF(task, struct poller, end_task)->running = false;
}

void poller_stop(struct poller *poller)
{
	if (!poller->running)
		return;
	task_post(poller->loop.executor, &poller->end_task, end);
	pthread_join(poller->thread, NULL);
}

void poller_close(struct poller *poller)
{
	counters_release(&poller->loop.counters);
	linger_close(&poller->linger);
	reactor_close(&poller->reactor);
}
