#include "drivers/host/receiver.h"

#include <errno.h>

/* So many trains are still in a core's own cache when the layers above come to read them. */
#define TRAIN_SLOTS 4

/*
 * Slots are filled just before the read, when the last batch has been freed, so that the same few
 * buffers go round. The first slot works even when the pools are dry, for acknowledgements.
 */
static bool prepare_slot(struct receiver *receiver, unsigned int index)
{
	struct receiver_slot *slot = &receiver->slots[index];
	bool first = index == 0;

	if (slot->small == NULL)
		slot->small = first ? pool_take_urgent(receiver->pools)
				    : pool_take(receiver->pools, POOL_SMALL_ROOM);
	if (slot->large == NULL)
		slot->large = pool_take(receiver->pools, POOL_LARGE_ROOM);
	if (slot->small == NULL || (slot->large == NULL && !first))
		return false;

	struct iovec *part = slot->parts;

	if (receiver->prefix_size != 0)
		*part++ = (struct iovec){slot->prefix, receiver->prefix_size};
	*part++ = (struct iovec){rte_pktmbuf_mtod(slot->small, void *), POOL_SMALL_ROOM};
	if (slot->large != NULL)
		*part++ = (struct iovec){rte_pktmbuf_mtod(slot->large, void *), POOL_LARGE_ROOM};
	receiver->messages[index].msg_hdr = (struct msghdr){
		.msg_name = slot->from,
		.msg_namelen = sizeof(slot->from),
		.msg_iov = slot->parts,
		.msg_iovlen = part - slot->parts,
		.msg_control = slot->control,
		.msg_controllen = sizeof(slot->control),
	};
	return true;
}

static void count_overflows(struct receiver *receiver, struct receiver_source *source,
			    unsigned int slot)
{
	const uint32_t *total = receiver_control(receiver, slot, SOL_SOCKET, SO_RXQ_OVFL);

	if (total == NULL || *total == source->overflows)
		return;
	host_drops_add(receiver->drops, HOST_DROP_QUEUE_FULL, *total - source->overflows);
	source->overflows = *total;
}

int receiver_read(struct receiver *receiver, struct receiver_source *source, unsigned int count)
{
	unsigned int limit = MIN(count, receiver->saw_train ? TRAIN_SLOTS : RECEIVER_SLOTS);

	/* The kernel leaves alone the slots that it doesn't fill, so most are still ready. */
	for (unsigned int i = 0; i < limit; i++) {
		if (receiver->messages[i].msg_hdr.msg_iov == NULL && !prepare_slot(receiver, i))
			limit = i;
	}

	int filled = recvmmsg(source->fd, receiver->messages, limit, MSG_DONTWAIT, NULL);

	if (filled <= 0)
		return filled == 0 || errno == EAGAIN ? 0 : -1;
	count_overflows(receiver, source, filled - 1);
	receiver->drained = (unsigned int)filled < limit;
	receiver->saw_train = false;
	for (int i = 0; i < filled; i++)
		receiver->messages[i].msg_hdr.msg_iov = NULL;
	return filled;
}

const void *receiver_control(struct receiver *receiver, unsigned int slot, int level, int type)
{
	struct msghdr *message = &receiver->messages[slot].msg_hdr;

	for (struct cmsghdr *control = CMSG_FIRSTHDR(message); control != NULL;
	     control = CMSG_NXTHDR(message, control)) {
		if (control->cmsg_level == level && control->cmsg_type == type)
			return CMSG_DATA(control);
	}
	return NULL;
}

struct rte_mbuf *receiver_take(struct receiver *receiver, unsigned int index)
{
	const struct mmsghdr *message = &receiver->messages[index];
	struct receiver_slot *slot = &receiver->slots[index];
	struct rte_mbuf *frame = slot->small;
	size_t length = message->msg_len - receiver->prefix_size;

	if (unlikely(message->msg_hdr.msg_flags & MSG_TRUNC)) {
		host_drops_add(receiver->drops,
			       slot->large == NULL ? HOST_DROP_NO_BUFFER : HOST_DROP_UNREADABLE, 1);
		return NULL;
	}

	slot->small = NULL;
	frame->pkt_len = length;
	frame->data_len = MIN(length, POOL_SMALL_ROOM);
	if (length > POOL_SMALL_ROOM) {
		slot->large->data_len = length - POOL_SMALL_ROOM;
		frame->next = slot->large;
		frame->nb_segs = 2;
		slot->large = NULL;
		receiver->saw_train |= length > POOL_LARGE_ROOM / 4;
	}
	return frame;
}

void receiver_release(struct receiver *receiver)
{
	for (unsigned int i = 0; i < RECEIVER_SLOTS; i++) {
		rte_pktmbuf_free(receiver->slots[i].small);
		rte_pktmbuf_free(receiver->slots[i].large);
	}
}
