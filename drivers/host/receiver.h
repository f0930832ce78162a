/*
 * Reads a batch of messages from a socket into mbufs, with one system call. Each lands in a small
 * buffer and runs on into a large one, which leaves its slot only if it was needed. The port's
 * receiving lcore is the only caller.
 */
#pragma once

#include <stdalign.h>
#include <sys/socket.h>

#include "drivers/host/drops.h"
#include "port/pool.h"

#define RECEIVER_SLOTS 32
#define RECEIVER_PREFIX_MAX 16

struct receiver_slot {
	struct rte_mbuf *small;
	struct rte_mbuf *large;
	struct iovec parts[3];
	alignas(8) uint8_t prefix[RECEIVER_PREFIX_MAX];
	alignas(8) uint8_t from[24];
	alignas(struct cmsghdr) uint8_t control[96];
};

/* Set the first three, and zero the rest. */
struct receiver {
	struct pools *pools;
	struct host_drops *drops;
	size_t prefix_size; /* bytes before each frame, which go to the slot's `prefix` */
	bool saw_train;
	bool drained;
	struct mmsghdr messages[RECEIVER_SLOTS];
	struct receiver_slot slots[RECEIVER_SLOTS];
};

/* A socket to read from. */
struct receiver_source {
	int fd;
	uint32_t overflows; /* as the kernel last gave them */
};

/* Fills the first slots and returns how many, or -1 with errno set. */
int receiver_read(struct receiver *receiver, struct receiver_source *source, unsigned int count);
/* The data of a control message that came with a slot's frame, or NULL. */
const void *receiver_control(struct receiver *receiver, unsigned int slot, int level, int type);
/* A slot's frame, or NULL if it had to be dropped. */
struct rte_mbuf *receiver_take(struct receiver *receiver, unsigned int slot);

/*
 * True once after a read that emptied the socket. Skipping that poll saves a system call per pass
 * and delays nothing: the lcore polls again, or waits on a descriptor that is readable.
 */
static inline bool receiver_just_drained(struct receiver *receiver)
{
	bool drained = receiver->drained;

	receiver->drained = false;
	return drained;
}

void receiver_release(struct receiver *receiver);
