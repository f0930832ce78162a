#include "drivers/host/sender.h"

#include <errno.h>

#include "base/memory.h"

enum outcome {
	ALL_SENT,
	SOCKET_FULL,
	DESCRIBE_AGAIN,
};

struct sender *senders_new(unsigned int queues, const struct sender_ops *ops, int fd,
			   struct host_drops *drops)
{
	struct sender *senders = NEW_ARRAY(struct sender, queues);

	for (unsigned int i = 0; i < queues; i++) {
		senders[i].ops = ops;
		senders[i].fd = fd;
		senders[i].drops = drops;
	}
	return senders;
}

static bool add_part(struct sender *sender, void *data, size_t length)
{
	if (sender->part_count == ARRAY_SIZE(sender->parts))
		return false;
	sender->parts[sender->part_count++] = (struct iovec){data, length};
	return true;
}

struct msghdr *sender_add(struct sender *sender, size_t prefix_size, const struct rte_mbuf *frame,
			  size_t offset, size_t length)
{
	unsigned int index = sender->message_count;
	unsigned int first_part = sender->part_count;

	if (index == SENDER_MESSAGES ||
	    (prefix_size != 0 && !add_part(sender, sender->scratch[index], prefix_size)))
		return NULL;
	for (const struct rte_mbuf *segment = frame; length > 0; segment = segment->next) {
		size_t skipped = MIN(offset, segment->data_len);
		size_t part = MIN(length, segment->data_len - skipped);

		if (part > 0 &&
		    !add_part(sender, rte_pktmbuf_mtod_offset(segment, void *, skipped), part))
			return NULL;
		offset -= skipped;
		length -= part;
	}

	sender->message_count++;
	sender->messages[index].msg_hdr = (struct msghdr){
		.msg_iov = &sender->parts[first_part],
		.msg_iovlen = sender->part_count - first_part,
	};
	return &sender->messages[index].msg_hdr;
}

/* Returns how many frames fit. Frame i has the messages from starts[i] to starts[i + 1]. */
static unsigned int describe(struct sender *sender, struct rte_mbuf **frames, unsigned int count,
			     unsigned int starts[SENDER_MESSAGES + 1])
{
	unsigned int described = 0;

	sender->message_count = 0;
	sender->part_count = 0;
	starts[0] = 0;
	while (described < count && sender->ops->describe(sender, frames[described]))
		starts[++described] = sender->message_count;
	return described;
}

/* Advances `*next` towards `end`. */
static enum outcome transmit(struct sender *sender, unsigned int *next, unsigned int end)
{
	while (*next < end) {
		int sent =
			sendmmsg(sender->fd, &sender->messages[*next], end - *next, MSG_DONTWAIT);

		if (likely(sent > 0)) {
			*next += sent;
			continue;
		}
		if (errno == EAGAIN)
			return SOCKET_FULL;
		if (sender->ops->adapt != NULL && sender->ops->adapt(sender, errno))
			return DESCRIBE_AGAIN;
		host_drops_add(sender->drops, host_drop_of_errno(errno), 1);
		++*next;
	}
	return ALL_SENT;
}

unsigned int sender_send(struct sender *sender, struct rte_mbuf **frames, unsigned int count)
{
	enum outcome outcome = ALL_SENT;
	unsigned int taken = 0;

	while (taken < count && outcome != SOCKET_FULL) {
		unsigned int starts[SENDER_MESSAGES + 1];
		unsigned int described = describe(sender, frames + taken, count - taken, starts);
		unsigned int next = frames[taken] == sender->stalled ? sender->stalled_sent : 0;
		unsigned int done = 0;

		sender->stalled = NULL;
		if (unlikely(described == 0)) {
			host_drops_add(sender->drops, HOST_DROP_UNSENDABLE, 1);
			rte_pktmbuf_free(frames[taken++]);
			continue;
		}

		next = MIN(next, starts[1] - 1);
		outcome = transmit(sender, &next, starts[described]);
		for (; done < described && starts[done + 1] <= next; done++)
			rte_pktmbuf_free(frames[taken++]);
		if (outcome == SOCKET_FULL) {
			sender->stalled = frames[taken];
			sender->stalled_sent = next - starts[done];
		}
	}
	return taken;
}
