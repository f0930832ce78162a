#include "net/hook.h"

#include "net/internal.h"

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

unsigned int net_send_frames(struct net *net, unsigned int port, struct rte_mbuf **frames,
			     unsigned int count)
{
	struct queue *queue = &net->queues[port];

	hook_show(net, port, true, frames, count);
	queue->statistics.tx_bytes += total_length(frames, count);

	unsigned int sent = queue->port->driver->send(queue->port, net->lcore, frames, count);

	queue->statistics.tx_packets += sent;
	if (unlikely(sent < count)) {
		queue->statistics.tx_bytes -= total_length(frames + sent, count - sent);
		queue->statistics.tx_dropped += count - sent;
		rte_pktmbuf_free_bulk(frames + sent, count - sent);
	}
	return sent;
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
