#include "test/support/fixture.h"

#include <inttypes.h>

#include <rte_ip.h>

#include "base/memory.h"
#include "test/support/test.h"

#define MEGABYTE ((size_t)1 << 20)
#define START_NS SECOND_NS /* so that no test depends on a time of 0 */
#define MEET_LIMIT_NS (30 * SECOND_NS)
#define OR(value, fallback) ((value) != 0 ? (value) : (fallback))

static void print_line(struct log *log, enum log_level level UNUSED, const char *line)
{
	struct fixture_host *host = CONTAINER_OF(log, struct fixture_host, log);

	if (getenv("WEFT_LOG") != NULL)
		print_message("%12.6f %s: %s\n", (double)loop_now_ns(host->loop) / SECOND_NS,
			      host->name, line);
}

static struct net *poller(const struct fixture_port *port)
{
	return port->host->lcores[port->index % port->host->fixture->config.lcores].net;
}

static void poll_port(void *context)
{
	const struct fixture_port *port = context;
	struct port *device = port->host->ports[port->index];
	struct rte_mbuf *frame;

	if (port->host->stack != NULL)
		while (net_poll(poller(port), port->index) > 0)
			;
	else
		while (device->driver->receive(device, &frame, 1) > 0)
			rte_pktmbuf_free(frame);
}

static void check_carrier(void *context)
{
	const struct fixture_port *port = context;

	if (port->host->stack != NULL)
		net_check_link(poller(port), port->index);
}

static void plug_in(struct fixture_host *host, unsigned int rail)
{
	static const struct wire_handlers handlers = {poll_port, check_carrier};
	struct fixture *fixture = host->fixture;
	const struct fixture_config *config = &fixture->config;
	uint32_t address = RTE_IPV4(10, rail, 0, 0) + (uint32_t)(host - fixture->hosts) + 1;
	char name[NODE_NAME_SIZE];

	snprintf(name, sizeof(name), "rail%u", rail);
	host->ports[rail] = wire_attach(
		fixture->rails[rail],
		&(struct port_config){
			.name = name,
			.mtu = config->mtu,
			.address = config->link_local ? 0 : rte_cpu_to_be_32(address),
			.prefix_length = 16,
			.udp_port = FIXTURE_UDP_PORT,
			.pools = host->pools,
		},
		(config->no_offloads ? 0 : WIRE_ALL_OFFLOADS) | (config->hosted ? PORT_HOSTED : 0),
		&config->link);
	host->port_contexts[rail] = (struct fixture_port){host, rail};
	wire_on_events(host->ports[rail], &handlers, &host->port_contexts[rail]);
}

static void build_host(struct fixture *fixture, unsigned int index)
{
	struct fixture_host *host = &fixture->hosts[index];

	host->fixture = fixture;
	host->key = fixture->key;
	host->log.write = print_line;
	host->pools = pools_new_quota(fixture->config.small_bytes, fixture->config.large_bytes);
	host->loop = &host->lcores[0].loop;
	snprintf(host->name, sizeof(host->name), "n%u", index + 1);
	for (unsigned int i = 0; i < fixture->config.lcores; i++) {
		struct fixture_lcore *lcore = &host->lcores[i];

		timed_executor_init(&lcore->executor, &fixture->timers, 0);
		lcore->loop = (struct loop){
			.timers = &fixture->timers,
			.executor = &lcore->executor.executor,
			.log = &host->log,
			.random = random_seeded(random_u64(&fixture->random)),
		};
	}
	for (unsigned int rail = 0; rail < fixture->config.rails; rail++)
		plug_in(host, rail);
}

static void start_hellos(struct fixture_host *host)
{
	struct hello_config config = {
		.cluster_key = &host->key,
		.has_inbox = true,
		.peers = host->peers,
		.peer_count = host->peer_count,
	};

	for (unsigned int i = 0; i < host->fixture->config.lcores; i++) {
		host->lcores[i].neighbours = neighbours_new(host->lcores[i].net, host->name);
		config.tables[i] = host->lcores[i].neighbours;
	}
	host->neighbours = host->lcores[0].neighbours;
	host->hellos = hellos_new(host->net, &config);
}

void fixture_start(struct fixture_host *host)
{
	const struct fixture_config *config = &host->fixture->config;
	struct stack_config stack = {
		.pools = host->pools,
		.udp_port = FIXTURE_UDP_PORT,
		.port_count = config->rails,
		.lcore_count = config->lcores,
		.stages = stage_map_uniform(config->lcores),
	};

	for (unsigned int rail = 0; rail < config->rails; rail++) {
		stack.ports[rail] = host->ports[rail];
		stack.pollers[rail] = rail % config->lcores;
	}
	for (unsigned int i = 0; i < config->lcores; i++)
		stack.loops[i] = &host->lcores[i].loop;
	host->stack = stack_new(&stack);
	for (unsigned int i = 0; i < config->lcores; i++)
		host->lcores[i].net = stack_net(host->stack, i);
	host->net = host->lcores[0].net;
	if (config->neighbours)
		start_hellos(host);
}

static void drain_executors(struct fixture_host *host)
{
	for (bool any = true; any;) {
		any = false;
		for (unsigned int i = 0; i < host->fixture->config.lcores; i++)
			any |= timed_executor_drain(&host->lcores[i].executor);
	}
}

void fixture_stop(struct fixture_host *host)
{
	if (host->hellos != NULL)
		hellos_free(host->hellos);
	stack_stop(host->stack);
	drain_executors(host);
	for (unsigned int i = 0; host->hellos != NULL && i < host->fixture->config.lcores; i++)
		neighbours_free(host->lcores[i].neighbours);
	stack_free(host->stack);
	host->hellos = NULL;
	host->stack = NULL;
}

static struct fixture_config with_defaults(struct fixture_config config)
{
	config.hosts = OR(config.hosts, 2);
	config.rails = OR(config.rails, 1);
	config.lcores = OR(config.lcores, 1);
	config.link.rate_bps = OR(config.link.rate_bps, UINT64_C(10000000000));
	config.link.delay_ns = OR(config.link.delay_ns, 5 * MICROSECOND_NS);
	config.link.queue_bytes = OR(config.link.queue_bytes, MEGABYTE);
	config.small_bytes = OR(config.small_bytes, 16 * MEGABYTE);
	config.large_bytes = OR(config.large_bytes, 64 * MEGABYTE);
	return config;
}

struct fixture *fixture_new(const struct fixture_config *config)
{
	struct fixture *fixture = NEW(struct fixture);

	fixture->config = with_defaults(*config);
	fixture->timers.now_ns = START_NS;
	fixture->random = random_seeded(config->seed);
	fixture->hosts = NEW_ARRAY(struct fixture_host, fixture->config.hosts);
	random_fill(&fixture->random, &fixture->key, sizeof(fixture->key));
	for (unsigned int rail = 0; rail < fixture->config.rails; rail++)
		fixture->rails[rail] =
			wire_new(&fixture->timers, rail, random_u64(&fixture->random));
	for (unsigned int i = 0; i < fixture->config.hosts; i++)
		build_host(fixture, i);
	for (unsigned int i = 0; i < fixture->config.hosts; i++)
		fixture_start(&fixture->hosts[i]);
	return fixture;
}

static void release_host(struct fixture_host *host)
{
	struct pool_usage usage[POOL_COUNT];

	for (unsigned int rail = 0; rail < host->fixture->config.rails; rail++)
		host->ports[rail]->driver->close(host->ports[rail]);
	for (unsigned int i = 0; i < host->fixture->config.lcores; i++)
		counters_release(&host->lcores[i].loop.counters);
	pools_usage(host->pools, usage);
	for (size_t i = 0; i < POOL_COUNT; i++)
		if (usage[i].in_use != 0)
			fail_msg("seed %" PRIu64 ": %s has lost %zu %s mbufs",
				 host->fixture->config.seed, host->name, usage[i].in_use,
				 usage[i].name);
	pools_free(host->pools);
}

void fixture_free(struct fixture *fixture)
{
	for (unsigned int i = 0; i < fixture->config.hosts; i++) {
		struct fixture_host *host = &fixture->hosts[i];

		for (unsigned int rail = 0; rail < fixture->config.rails; rail++) {
			wire_tap(host->ports[rail], WIRE_SENT, NULL, NULL);
			wire_set_state(host->ports[rail], WIRE_SILENT);
		}
		if (host->stack != NULL)
			fixture_stop(host);
	}
	for (unsigned int i = 0; i < fixture->config.hosts; i++)
		release_host(&fixture->hosts[i]);
	for (unsigned int rail = 0; rail < fixture->config.rails; rail++)
		wire_free(fixture->rails[rail]);
	assert_int_equal(fixture->timers.count, 0);
	timers_release(&fixture->timers);
	free(fixture->hosts);
	free(fixture);
}

void fixture_run(struct fixture *fixture, uint64_t duration_ns)
{
	uint64_t end_ns = fixture->timers.now_ns + duration_ns;

	while (timers_step(&fixture->timers, end_ns))
		;
}

/* A link between two rails may come on top, if a frame has strayed to a host's other address. */
static unsigned int count_straight_links(const struct neighbour *neighbour)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < neighbour->link_count; i++)
		count += neighbour->links[i].endpoint.port == neighbour->links[i].far_port;
	return count;
}

static bool has_all_links(const struct fixture *fixture, const struct neighbours *neighbours)
{
	const struct neighbour *neighbour = NULL;

	while ((neighbour = neighbours_next(neighbours, neighbour)) != NULL)
		if (count_straight_links(neighbour) != fixture->config.rails)
			return false;
	return true;
}

static bool all_have_met(const struct fixture *fixture)
{
	const struct fixture_host *end = fixture->hosts + fixture->config.hosts;
	size_t running = 0;

	for (const struct fixture_host *host = fixture->hosts; host < end; host++)
		running += host->stack != NULL;
	for (const struct fixture_host *host = fixture->hosts; host < end; host++) {
		for (unsigned int i = 0; host->stack != NULL && i < fixture->config.lcores; i++) {
			const struct neighbours *neighbours = host->lcores[i].neighbours;

			if (neighbours_count(neighbours) != running - 1 ||
			    (fixture->config.rails > 1 && !has_all_links(fixture, neighbours)))
				return false;
		}
	}
	return true;
}

void fixture_meet(struct fixture *fixture)
{
	uint64_t end_ns = fixture->timers.now_ns + MEET_LIMIT_NS;

	do {
		if (fixture->timers.now_ns > end_ns)
			fail_msg("seed %" PRIu64 ": the hosts have not met", fixture->config.seed);
		fixture_run(fixture, 5 * MILLISECOND_NS);
	} while (!all_have_met(fixture));
}

void fixture_shape(struct fixture *fixture, unsigned int rail, const struct wire_link *link)
{
	for (unsigned int i = 0; i < fixture->config.hosts; i++)
		*wire_link(fixture->hosts[i].ports[rail]) = *link;
}

struct endpoint fixture_endpoint(const struct fixture_host *host, unsigned int rail)
{
	return (struct endpoint){
		.port = rail,
		.udp_port = host->ports[rail]->udp_port,
		.address = host->stack != NULL ? net_address(host->net, rail)
					       : host->ports[rail]->address,
	};
}

uint64_t fixture_counter(const struct fixture_host *host, const char *name)
{
	uint64_t sum = 0;
	bool found = false;

	for (unsigned int i = 0; i < host->fixture->config.lcores; i++) {
		const uint64_t *value = counters_find(&host->lcores[i].loop.counters, name);

		found |= value != NULL;
		sum += value != NULL ? *value : 0;
	}
	if (!found)
		fail_msg("there is no counter %s", name);
	return sum;
}

unsigned int fixture_seeds(unsigned int usual)
{
	const char *wanted = getenv("WEFT_SEEDS");

	return wanted != NULL ? (unsigned int)strtoul(wanted, NULL, 10) : usual;
}
