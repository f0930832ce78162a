/* Takes what is sent to a routed endpoint to the lcore that owns it. */
#include "net/internal.h"

void net_on_labelled(struct net *net, labelled_fn *receive, void *context)
{
	net->receive_labelled = receive;
	net->labelled_context = context;
}

void net_on_routed_send(struct net *net, routed_send_fn *send, void *context)
{
	net->send_routed = send;
	net->routed_context = context;
}

static void send_here(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
		      size_t datagram_size)
{
	if (likely(net->send_routed != NULL)) {
		net->send_routed(net->routed_context, routed_id(to), payload, datagram_size);
		return;
	}
	net->counters[NET_DROP_PORT_DOWN]++;
	rte_pktmbuf_free(payload);
}

static void send_crossed(struct net *net, const struct packet *packet)
{
	rte_pktmbuf_refcnt_update(packet->mbuf, 1);
	send_here(net, &packet->from, packet->mbuf, packet->length);
}

void routed_send(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
		 size_t datagram_size)
{
	unsigned int owner = routed_owner(net, routed_id_origin(routed_id(to)));

	if (owner == net->lcore) {
		send_here(net, to, payload, datagram_size);
		return;
	}
	crossing_deliver(net, owner, send_crossed,
			 &(struct packet){.mbuf = payload, .from = *to, .length = datagram_size});
	rte_pktmbuf_free(payload);
	crossing_flush(net);
}
