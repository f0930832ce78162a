/*
 * Turns pieces of chunks into packets. Real TCP sends a header and a reference, which the device
 * cuts up. In UDP each packet needs its own header, so pieces are copied into one buffer: that
 * costs less than two mbufs for each packet, and scattered retransmissions share a system call.
 */
#pragma once

#include "tcp/connection.h"

/* Lives for one run of the sender. Ready for use when zeroed, but for `connection`. */
struct tcp_train {
	struct tcp_connection *connection;
	struct rte_mbuf *mbuf;
	size_t datagram_size;
};

/* The most payload that one train of this connection holds. */
size_t tcp_train_capacity(const struct tcp_connection *connection);
/* Returns how much of the piece it took, which is 0 only if the pools are dry. */
size_t tcp_train_add(struct tcp_train *train, const struct chunk *chunk, uint64_t offset,
		     size_t length);
void tcp_train_send(struct tcp_train *train);
