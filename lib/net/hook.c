#include "net/hook.h"

#include "net/internal.h"

/* Frames that nothing reads need little cache, so more of them can share the cost of a call. */
#define BARE_BURST (2 * NET_BURST)

void net_add_tap(struct net *net, struct tap *tap)
{
	LIST_INSERT_HEAD(&net->taps, tap, link);
}

void net_remove_tap(struct tap *tap)
{
	LIST_REMOVE(tap, link);
}

bool net_polls(const struct net *net, unsigned int port)
{
	return net_interface(net, port)->poller == net;
}

void net_set_stopped(struct net *net, unsigned int port, bool stopped)
{
	net_interface(net, port)->stopped = stopped;
	net_check_link(net, port);
}

bool net_is_stopped(const struct net *net, unsigned int port)
{
	return net_interface(net, port)->stopped;
}

void net_lend(struct net *net, unsigned int port, struct borrower *borrower)
{
	net_interface(net, port)->borrower = borrower;
}

static uint64_t total_length(struct rte_mbuf *const *frames, unsigned int count)
{
	uint64_t length = 0;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < count; i++)
		length += frames[i]->pkt_len;
	return length;
}

unsigned int net_receive_frames(struct net *net, unsigned int port, struct rte_mbuf **frames,
				unsigned int count)
{
	struct queue *queue = &net->queues[port];

	count = queue->port->driver->receive(queue->port, frames, count);
	queue->statistics.rx_packets += count;
	queue->statistics.rx_bytes += total_length(frames, count);
	hook_show(net, port, false, frames, count);
	return count;
}

static unsigned int send_or_drop(struct net *net, unsigned int port, struct rte_mbuf **frames,
				 unsigned int count, uint64_t length)
{
	struct queue *queue = &net->queues[port];

	hook_show(net, port, true, frames, count);

	unsigned int sent = queue->port->driver->send(queue->port, net->lcore, frames, count);

	queue->statistics.tx_packets += sent;
	queue->statistics.tx_bytes += length - total_length(frames + sent, count - sent);
	if (unlikely(sent < count)) {
		queue->statistics.tx_dropped += count - sent;
		rte_pktmbuf_free_bulk(frames + sent, count - sent);
	}
	return sent;
}

unsigned int net_send_frames(struct net *net, unsigned int port, struct rte_mbuf **frames,
			     unsigned int count)
{
	return send_or_drop(net, port, frames, count, total_length(frames, count));
}

unsigned int net_relay_frames(struct net *net, unsigned int from, unsigned int to,
			      unsigned int *sent)
{
	struct queue *in = &net->queues[from];
	const struct port_driver *driver = in->port->driver;
	bool bare = driver->receive_bare != NULL && driver == net->queues[to].port->driver &&
		    LIST_EMPTY(&net->taps);
	struct rte_mbuf *frames[BARE_BURST];
	unsigned int count = bare ? driver->receive_bare(in->port, frames, BARE_BURST)
				  : driver->receive(in->port, frames, NET_BURST);
	uint64_t length = total_length(frames, count);

	in->statistics.rx_packets += count;
	in->statistics.rx_bytes += length;
	hook_show(net, from, false, frames, count);
	*sent = count > 0 ? send_or_drop(net, to, frames, count, length) : 0;
	return count;
}

unsigned int hook_poll_stopped(struct net *net, unsigned int port)
{
	struct borrower *borrower = net_interface(net, port)->borrower;
	struct rte_mbuf *frames[NET_BURST];

	if (borrower != NULL)
		return borrower->poll(borrower);

	unsigned int count = net_receive_frames(net, port, frames, NET_BURST);

	net->counters[NET_DROP_PORT_STOPPED] += count;
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}
