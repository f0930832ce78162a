/* Socket and packet ports on the sides of support/veth.h, and trains between them. */
#pragma once

#include <arpa/inet.h>

#include "drivers/open.h"
#include "port/pool.h"
#include "support/test.h"
#include "support/veth.h"

#define UDP_PORT 7471
#define HOST(n) htonl(0x0a000000 + (n))

extern struct pools *host_pools;

/* A test gets new pools. Its ports are closed after it, and every mbuf must then be back. */
int host_set_up(void **state);
int host_tear_down(void **state);
#define HOST_TEST(name) cmocka_unit_test_setup_teardown(name, host_set_up, host_tear_down)

/* With an address of its own it is a packet port, which the far host is told how to reach. */
struct port *host_open(unsigned int side, const char *device, rte_be32_t address);
/* To the port, or to a group if that is not 0. Chained after its headers. */
struct rte_mbuf *host_train(const struct port *from, const struct port *to, rte_be32_t group,
			    size_t length, size_t size);
void host_send(struct port *from, const struct port *to, rte_be32_t group, size_t length,
	       size_t size);
/* The next UDP frame, after sleeping on the descriptor as an lcore does. NULL if none comes. */
struct rte_mbuf *host_next_frame(struct port *port, int timeout_ms);
/* However the kernel has cut or merged it on the way, and nothing after it. */
void host_expect(struct port *port, const struct port *from, rte_be32_t group, size_t length,
		 size_t size);
void host_exchange(struct port *from, struct port *to);
uint64_t host_drops(struct port *port, const char *name);
