#include "base/memory.h"
#include "net/internal.h"

/* For DPDK's devices, so that routes mend within 100 ms. Linux and the lab say when to look. */
#define CARRIER_POLL_NS (75 * MILLISECOND_NS)

static const struct counter_table net_counters = COUNTER_TABLE("net", NET_COUNTERS);

static void tell_port_changed(struct net *net, unsigned int port, rte_be32_t address UNUSED)
{
	if (net->port_changed != NULL)
		net->port_changed(net->port_changed_context, port);
}

void interface_changed(struct interface *interface)
{
	struct net *net = interface->poller;

	igmp_report_all(interface);
	crossing_call(net, net->stack->nets[0], tell_port_changed, interface->index, 0);
}

void net_check_link(struct net *net, unsigned int port)
{
	struct interface *interface = net_interface(net, port);
	bool up = !interface->stopped && interface->port->driver->link(interface->port).up;
	const char *absence = interface->stopped ? "stopped" : "down";

	timer_set_after(&interface->carrier_timer, CARRIER_POLL_NS);
	if (!up && !interface->stopped && interface->port->driver->revive != NULL)
		interface->port->driver->revive(interface->port);
	if (up == interface->up)
		return;
	log_event(net->loop->log, up ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
		  "port %s: the link is %s", interface->port->name, up ? "up" : absence);
	interface->up = up;
	address_restart(interface);
	interface_changed(interface);
}

uint64_t net_port_rate_bps(const struct net *net, unsigned int port)
{
	struct port *device = net_interface(net, port)->port;

	return device->driver->link(device).rate_bps;
}

static void poll_carrier(void *context)
{
	struct interface *interface = context;

	net_check_link(interface->poller, interface->index);
}

static void start_interface(struct stack *stack, unsigned int index)
{
	struct interface *interface = &stack->interfaces[index];

	interface->port = stack->config.ports[index];
	interface->poller = stack->nets[stack->config.pollers[index]];
	interface->index = index;
	interface->up = interface->port->driver->link(interface->port).up;
	timer_init(&interface->carrier_timer, interface->poller->loop->timers, poll_carrier,
		   interface);
	timer_set_after(&interface->carrier_timer, CARRIER_POLL_NS);
	address_init(interface);
	igmp_init(interface);
}

static struct net *net_new(struct stack *stack, unsigned int lcore)
{
	struct net *net = NEW(struct net);

	net->stack = stack;
	net->lcore = lcore;
	net->loop = stack->config.loops[lcore];
	net->counters = counters_of(&net->loop->counters, &net_counters);
	net->queues = NEW_ARRAY(struct queue, stack->config.port_count);
	for (unsigned int port = 0; port < stack->config.port_count; port++)
		queue_init(&net->queues[port], net, stack->config.ports[port]);
	return net;
}

static void net_free(struct net *net)
{
	arp_release(net);
	for (unsigned int port = 0; port < net_port_count(net); port++)
		queue_release(&net->queues[port]);
	free(net->queues);
	free(net->scratch);
	free(net);
}

struct stack *stack_new(const struct stack_config *config)
{
	struct stack *stack = NEW(struct stack);

	stack->config = *config;
	stack->interfaces = NEW_ARRAY(struct interface, config->port_count);
	for (unsigned int lcore = 0; lcore < config->lcore_count; lcore++)
		stack->nets[lcore] = net_new(stack, lcore);
	for (unsigned int port = 0; port < config->port_count; port++)
		start_interface(stack, port);
	return stack;
}

void stack_stop(struct stack *stack)
{
	stack->stopped = true;
}

void stack_free(struct stack *stack)
{
	for (unsigned int port = 0; port < stack->config.port_count; port++) {
		igmp_release(&stack->interfaces[port]);
		timer_cancel(&stack->interfaces[port].carrier_timer);
		timer_cancel(&stack->interfaces[port].claim.timer);
	}
	for (unsigned int lcore = 0; lcore < stack->config.lcore_count; lcore++)
		net_free(stack->nets[lcore]);
	free(stack->interfaces);
	free(stack);
}

struct net *stack_net(const struct stack *stack, unsigned int lcore)
{
	return stack->nets[lcore];
}

static bool is_on_link(const struct interface *interface, rte_be32_t address)
{
	const struct port *port = interface->port;
	unsigned int prefix_length =
		port->address != 0 ? port->prefix_length : LINK_LOCAL_PREFIX_LENGTH;
	uint64_t difference = rte_be_to_cpu_32(address ^ interface->address);

	return interface->address != 0 && difference >> (32 - prefix_length) == 0;
}

rte_be32_t interface_next_hop(const struct interface *interface, rte_be32_t address)
{
	rte_be32_t gateway = interface->port->gateway;

	/* RFC 3927, section 2.6.2. */
	if (is_link_local(address) || is_link_local(interface->address))
		return address;
	return gateway == 0 || is_on_link(interface, address) ? address : gateway;
}

/* The higher, the better the port leads to `address`. The host has routes that we don't see. */
static unsigned int route_rank(const struct interface *interface, rte_be32_t address)
{
	if (is_on_link(interface, address))
		return 3;
	return interface->port->gateway != 0 ? 2 : is_hosted(interface);
}

bool net_route(const struct net *net, rte_be32_t address, struct endpoint *endpoint)
{
	unsigned int best = 0;

	for (unsigned int port = 0; port < net_port_count(net); port++) {
		unsigned int rank = route_rank(net_interface(net, port), address);

		if (rank > best) {
			best = rank;
			*endpoint = (struct endpoint){
				.port = port, .udp_port = net_udp_port(net), .address = address};
		}
	}
	return best > 0;
}

struct loop *net_loop(const struct net *net)
{
	return net->loop;
}

struct pools *net_pools(const struct net *net)
{
	return net->stack->config.pools;
}

unsigned int net_lcore(const struct net *net)
{
	return net->lcore;
}

unsigned int net_lcore_count(const struct net *net)
{
	return net->stack->config.lcore_count;
}

const struct stage_map *net_stages(const struct net *net)
{
	return &net->stack->config.stages;
}

uint8_t net_home(const struct net *net, enum lcore_stage stage)
{
	return stage_home(net_stages(net), stage, net->lcore);
}

unsigned int net_port_count(const struct net *net)
{
	return net->stack->config.port_count;
}

const struct port *net_port(const struct net *net, unsigned int port)
{
	return net_interface(net, port)->port;
}

rte_be32_t net_address(const struct net *net, unsigned int port)
{
	return net_interface(net, port)->address;
}

bool net_port_ready(const struct net *net, unsigned int port)
{
	return net_interface(net, port)->up && net_address(net, port) != 0;
}

uint16_t net_udp_port(const struct net *net)
{
	return net->stack->config.udp_port;
}

void net_on_datagram(struct net *net, enum datagram_kind kind,
		     void (*receive)(void *context, const struct datagram *datagram), void *context)
{
	net->datagram_handlers[kind].receive = receive;
	net->datagram_handlers[kind].context = context;
}

void net_on_tcp(struct net *net, void (*receive)(void *context, const struct ip_segment *segment),
		void *context)
{
	net->receive_tcp = receive;
	net->tcp_context = context;
}

void net_on_tcp_too_big(struct net *net,
			void (*receive)(void *context, const struct tcp_too_big *report),
			void *context)
{
	net->receive_too_big = receive;
	net->too_big_context = context;
}

void net_on_port_change(struct net *net, void (*changed)(void *context, unsigned int port),
			void *context)
{
	net->port_changed = changed;
	net->port_changed_context = context;
}
