/* Gathers a pass's frames into bursts, and keeps what a port does not take. */
#include "base/memory.h"
#include "net/internal.h"
#include "port/train.h"

/* Far more than paced senders leave waiting, and far less than the pools hold. */
#define BACKLOG_MAX_FRAMES 2048
#define BACKLOG_MAX_BYTES (4 << 20)
/* Bulk senders stop here. It lasts 10 Gbit/s for longer than the longest wait between offers. */
#define BACKLOG_BULK_BYTES (1 << 20)

/* A long pass sends as it goes, while the bytes are still in the cache. */
#define BURST_FRAMES 64
#define BURST_BYTES (256 << 10)

/* No driver says when it has room again. The wait doubles while the port takes nothing. */
#define RETRY_MIN_NS (20 * MICROSECOND_NS)
#define RETRY_MAX_NS (500 * MICROSECOND_NS)

struct tally {
	size_t length; /* as mbufs */
	size_t packets;
	size_t bytes; /* as packets */
};

static struct tally tally_of(struct rte_mbuf *const *frames, size_t count)
{
	struct tally tally = {0};

	for (size_t i = 0; i < count; i++) {
		size_t headers = (size_t)frames[i]->l2_len + frames[i]->l3_len + frames[i]->l4_len;
		size_t packets = train_packets(frames[i], headers);

		tally.length += frames[i]->pkt_len;
		tally.packets += packets;
		tally.bytes += frames[i]->pkt_len + (packets - 1) * headers;
	}
	return tally;
}

/* Frames that the port takes can't be looked at afterwards, so those that it leaves are. */
static size_t offer(struct queue *queue, struct rte_mbuf **frames, size_t count)
{
	METER(queue->net->loop, METER_SEND, 0);
	struct tally offered = tally_of(frames, count);
	size_t taken = queue->port->driver->send(queue->port, queue->net->lcore, frames, count);
	struct tally left = tally_of(frames + taken, count - taken);

	meter_move(&queue->net->loop->meter, METER_SEND, offered.packets - left.packets);
	queue->bytes -= offered.length - left.length;
	queue->statistics.tx_packets += offered.packets - left.packets;
	queue->statistics.tx_bytes += offered.bytes - left.bytes;
	return taken;
}

static void flush(void *context)
{
	struct queue *queue = context;
	size_t sent = 0;

	for (bool taking = true; taking && sent < queue->count;) {
		size_t burst = MIN(queue->count - sent, BURST_FRAMES);
		size_t taken = offer(queue, queue->frames + sent, burst);

		sent += taken;
		taking = taken == burst;
	}
	queue->count -= sent;
	if (queue->watcher != NULL && sent > 0)
		timer_set_now(queue->watcher);
	if (likely(queue->count == 0)) {
		queue->retry_ns = 0;
		timer_cancel(&queue->timer);
		return;
	}
	memmove(queue->frames, queue->frames + sent, queue->count * sizeof(struct rte_mbuf *));
	queue->net->counters[NET_PORT_BUSY]++;
	queue->retry_ns = CLAMP(sent > 0 ? queue->retry_ns / 2 : queue->retry_ns * 2, RETRY_MIN_NS,
				RETRY_MAX_NS);
	timer_set_after(&queue->timer, queue->retry_ns);
}

bool queue_has_room(const struct queue *queue)
{
	return queue->count < BACKLOG_MAX_FRAMES && queue->bytes < BACKLOG_MAX_BYTES;
}

void queue_add(struct queue *queue, struct rte_mbuf *const *frames, unsigned int count)
{
	hook_show(queue->net, queue - queue->net->queues, true, frames, count);
	if (unlikely(queue->count + count > queue->capacity))
		queue->frames = memory_reserve(queue->frames, &queue->capacity,
					       queue->count + count, sizeof(struct rte_mbuf *));
	for (unsigned int i = 0; i < count; i++) {
		queue->frames[queue->count++] = frames[i];
		queue->bytes += frames[i]->pkt_len;
	}
	if (queue->retry_ns != 0)
		return;
	if (queue->count >= BURST_FRAMES || queue->bytes >= BURST_BYTES)
		flush(queue);
	else
		timer_set_now(&queue->timer);
}

void queue_init(struct queue *queue, struct net *net, struct port *port)
{
	*queue = (struct queue){.net = net, .port = port};
	timer_init(&queue->timer, net->loop->timers, flush, queue);
}

void queue_release(struct queue *queue)
{
	flush(queue);
	timer_cancel(&queue->timer);
	rte_pktmbuf_free_bulk(queue->frames, queue->count);
	free(queue->frames);
}

size_t net_backlog_bytes(const struct net *net, unsigned int port)
{
	return net->queues[port].bytes;
}

uint64_t net_ready_ns(const struct net *net, const struct endpoint *to)
{
	if (endpoint_is_routed(to) || likely(net->queues[to->port].bytes < BACKLOG_BULK_BYTES))
		return 0;
	return loop_now_ns(net->loop) + net->queues[to->port].retry_ns + RETRY_MIN_NS;
}

void net_watch_backlog(struct net *net, unsigned int port, struct timer *timer)
{
	net->queues[port].watcher = timer;
}

void net_add_statistics(const struct net *net, unsigned int port, struct port_statistics *sum)
{
	const struct port_statistics *own = &net->queues[port].statistics;

	sum->rx_packets += own->rx_packets;
	sum->rx_bytes += own->rx_bytes;
	sum->tx_packets += own->tx_packets;
	sum->tx_bytes += own->tx_bytes;
	sum->tx_dropped += own->tx_dropped;
}
