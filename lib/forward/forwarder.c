#include "base/memory.h"
#include "forward/internal.h"

static const struct counter_table forward_counters = COUNTER_TABLE("forward", FORWARD_COUNTERS);

struct forwarder *forwarder_new(struct net *net, size_t buffer_bytes)
{
	struct forwarder *forwarder = NEW(struct forwarder);

	forwarder->net = net;
	forwarder->pools = net_pools(net);
	forwarder->counters = counters_of(&net_loop(net)->counters, &forward_counters);
	forwarder->unreserved = buffer_bytes;
	forwarder->ports = NEW_ARRAY(struct outport, net_port_count(net));
	for (unsigned int i = 0; i < net_port_count(net); i++) {
		struct outport *port = &forwarder->ports[i];

		port->forwarder = forwarder;
		port->index = i;
		port->capabilities = net_port(net, i)->capabilities;
		TAILQ_INIT(&port->waiting);
		timer_init(&port->timer, net_loop(net)->timers, outport_serve, port);
	}
	net_on_labelled(net, channel_receive, forwarder);
	net_on_datagram(net, DATAGRAM_CREDIT, credit_receive, forwarder);
	return forwarder;
}

void forwarder_free(struct forwarder *forwarder)
{
	net_on_labelled(forwarder->net, NULL, NULL);
	net_on_datagram(forwarder->net, DATAGRAM_CREDIT, NULL, NULL);
	for (unsigned int i = 0; i < net_port_count(forwarder->net); i++) {
		net_watch_backlog(forwarder->net, i, NULL);
		timer_cancel(&forwarder->ports[i].timer);
	}
	free(forwarder->ports);
	free(forwarder);
}
