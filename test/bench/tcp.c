/*
 * Our TCP on a Linux interface, as the peer of another TCP. It sends BYTES of the test pattern,
 * checks what it receives against the same, and prints how the connection ended.
 *
 *	bench_tcp DEVICE ADDRESS PORT BYTES [connect PEER] [stall DURATION] [abort DURATION]
 *
 * It listens unless it connects. From the first byte, `stall` stops reading for a while, and
 * `abort` resets the connection after a while.
 */
#include <arpa/inet.h>
#include <err.h>

#include <jansson.h>

#include "base/reactor.h"
#include "base/units.h"
#include "drivers/open.h"
#include "net/stack.h"
#include "port/eal.h"
#include "test/support/tcp_user.h"

#define POOL_BYTES ((size_t)48 << 20)
#define PREFIX_LENGTH 24
#define UDP_PORT 7471
#define FIRST_OPTION 5

struct run {
	struct port_config port;
	uint64_t tcp_port;
	rte_be32_t peer;
	uint64_t stall_ns;
	uint64_t abort_ns;

	struct reactor reactor;
	struct loop loop;
	struct tcp_user user;
	struct timer alarm;
};

static bool parse_address(const char *text, rte_be32_t *address, struct error *error)
{
	return inet_pton(AF_INET, text, address) == 1 || error_set(error, "bad address %s", text);
}

static bool parse_option(struct run *run, const char *name, const char *value, struct error *error)
{
	if (strcmp(name, "connect") == 0)
		return parse_address(value, &run->peer, error);
	if (strcmp(name, "stall") == 0)
		return parse_duration(value, &run->stall_ns, error);
	if (strcmp(name, "abort") == 0)
		return parse_duration(value, &run->abort_ns, error);
	return error_set(error, "unknown option %s", name);
}

static bool parse(struct run *run, int argc, char **argv, struct error *error)
{
	if (argc < FIRST_OPTION || (argc - FIRST_OPTION) % 2 != 0)
		return error_set(error, "usage: DEVICE ADDRESS PORT BYTES [OPTION VALUE]...");
	run->port.name = run->port.device = argv[1];
	for (int i = FIRST_OPTION; i < argc; i += 2)
		if (!parse_option(run, argv[i], argv[i + 1], error))
			return false;
	return parse_address(argv[2], &run->port.address, error) &&
	       parse_count(argv[3], 1, UINT16_MAX, &run->tcp_port, error) &&
	       parse_count(argv[4], 0, UINT64_MAX, &run->user.to_write, error);
}

static void take_burst(void *context, uint32_t events UNUSED)
{
	net_poll(context, 0);
}

static void ring_alarm(void *context)
{
	struct run *run = context;

	if (run->abort_ns == 0) {
		tcp_pause(run->user.connection, false);
		return;
	}
	tcp_user_abort(&run->user);
	run->user.closed = true;
	run->user.cause = "aborted";
}

static void converse(struct run *run)
{
	struct tcp_user *user = &run->user;
	bool alarm_wanted = run->stall_ns + run->abort_ns > 0;

	timer_init(&run->alarm, run->loop.timers, ring_alarm, run);
	while (!user->closed) {
		reactor_poll(&run->reactor, true);
		reactor_run(&run->reactor);
		if (alarm_wanted && user->received > 0 && !user->closed) {
			tcp_pause(user->connection, run->stall_ns > 0);
			timer_set_after(&run->alarm, run->stall_ns + run->abort_ns);
			alarm_wanted = false;
		}
	}
	timer_cancel(&run->alarm);
}

static void report(const struct run *run)
{
	json_t *result = json_pack("{sIsbss?}", "received", (json_int_t)run->user.received,
				   "garbled", run->user.garbled, "cause", run->user.cause);

	for (const struct counter_group *group = run->loop.counters.first; group;
	     group = group->next)
		for (size_t i = 0; i < group->table->count; i++)
			if (strcmp(group->table->layer, "tcp") == 0)
				json_object_set_new(result, group->table->counters[i].name,
						    json_integer((json_int_t)group->values[i]));
	json_dumpf(result, stdout, 0);
	json_decref(result);
}

static void serve(struct run *run, struct port *port)
{
	struct stack *stack = stack_new(&(struct stack_config){
		.pools = run->port.pools,
		.udp_port = UDP_PORT,
		.port_count = 1,
		.ports = {port},
		.lcore_count = 1,
		.stages = stage_map_uniform(1),
		.loops = {&run->loop},
	});
	struct net *net = run->user.net = stack_net(stack, 0);
	struct tcp *tcp = tcp_new(net);
	struct tcp_address to = {.tcp_port = (uint16_t)run->tcp_port};
	struct watch watch;

	watch_init(&watch, &run->reactor, port->fd, take_burst, net);
	watch_set(&watch, EPOLLIN);
	if (run->peer == 0)
		tcp_listen(tcp, to.tcp_port, tcp_user_accept, &run->user);
	else if (net_route(net, run->peer, &to.endpoint))
		tcp_user_connect(&run->user, tcp, &to);
	else
		errx(2, "no route to the peer");
	dprintf(STDOUT_FILENO, "ready\n");
	converse(run);
	report(run);
	watch_set(&watch, 0);
	tcp_free(tcp);
	stack_stop(stack);
	stack_free(stack);
}

int main(int argc, char **argv)
{
	struct run run = {
		.port = {.prefix_length = PREFIX_LENGTH, .udp_port = UDP_PORT, .send_queues = 1}};
	struct error error;

	if (!parse(&run, argc, argv, &error))
		errx(2, "%s", error.text);
	if (!eal_start(&(struct eal_config){.pool_bytes = 2 * POOL_BYTES}, &error) ||
	    !reactor_open(&run.reactor, &error))
		errx(1, "%s", error.text);
	run.port.pools = pools_new(POOL_BYTES, POOL_BYTES, &error);

	struct port *port = run.port.pools != NULL ? driver_open(&run.port, &error) : NULL;

	if (port == NULL)
		errx(1, "%s", error.text);
	run.loop = reactor_loop(&run.reactor, NULL);
	reactor_tick(&run.reactor);
	serve(&run, port);
	port->driver->close(port);
	counters_release(&run.loop.counters);
	reactor_close(&run.reactor);
	pools_free(run.port.pools);
	eal_stop();
	return 0;
}
