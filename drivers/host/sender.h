/*
 * Writes a burst of frames to a socket, straight from their mbufs, with one system call. The
 * driver says which messages each frame becomes. Each sending lcore has its own sender.
 */
#pragma once

#include <limits.h>
#include <stdalign.h>
#include <sys/socket.h>

#include "drivers/host/drops.h"
#include "port/port.h"

#define SENDER_MESSAGES (2 * TRAIN_MAX_PACKETS)
#define SENDER_SCRATCH_SIZE 160

struct sender;

struct sender_ops {
	/* Adds a frame's messages. Returns false if they don't fit, or the frame is unfit. */
	bool (*describe)(struct sender *sender, const struct rte_mbuf *frame);
	/* Optional. Told of a refusal; returns true if describing the frame again may cure it. */
	bool (*adapt)(struct sender *sender, int error_number);
};

struct sender {
	const struct sender_ops *ops;
	struct host_drops *drops;
	int fd;
	bool cut_trains; /* the driver's own */
	/* The frame at which the socket was last full, and how many of its messages had gone. */
	const struct rte_mbuf *stalled;
	unsigned int stalled_sent;
	unsigned int message_count;
	unsigned int part_count;
	struct mmsghdr messages[SENDER_MESSAGES];
	struct iovec parts[IOV_MAX];
	alignas(struct cmsghdr) uint8_t scratch[SENDER_MESSAGES][SENDER_SCRATCH_SIZE];
};

/* One for each queue. free() the array. */
struct sender *senders_new(unsigned int queues, const struct sender_ops *ops, int fd,
			   struct host_drops *drops);

/*
 * Adds a message: the first `prefix_size` bytes of its scratch, and then part of a frame. The
 * caller fills in the scratch, which also has room for an address and control data. Returns NULL
 * if the batch is full.
 */
struct msghdr *sender_add(struct sender *sender, size_t prefix_size, const struct rte_mbuf *frame,
			  size_t offset, size_t length);

static inline void *sender_last_scratch(struct sender *sender)
{
	return sender->scratch[sender->message_count - 1];
}

/* As port_driver's send. A frame that the host refuses is taken, and counted. */
unsigned int sender_send(struct sender *sender, struct rte_mbuf **frames, unsigned int count);
