/* What Linux says of a network interface, and the socket options that suit any driver on one. */
#pragma once

#include <net/if.h>
#include <stdatomic.h>

#include "port/port.h"

struct interface {
	char name[IF_NAMESIZE];
	atomic_int index;
	bool is_ethernet;
	bool has_one_mac; /* frames for any other never reach it */
	struct rte_ether_addr mac;
	unsigned int mtu;
	rte_be32_t address; /* the first, or 0 */
	uint8_t prefix_length;
	/* Asking a card for its rate can take milliseconds, so it is kept while the link is up. */
	atomic_bool was_up;
	_Atomic uint64_t rate_bps;
};

bool interface_find(struct interface *interface, const char *name, struct error *error);
/* Whether it has been deleted, and another has its name now. If so, that is put in `successor`. */
bool interface_replaced(const struct interface *interface, struct interface *successor);
/* Its rate, or 0 if that is unknown or only nominal, as a software device's is. */
uint64_t interface_hardware_bps(const struct interface *interface, int fd);
/* Whether any interface of the host has this address. */
bool interface_host_has(rte_be32_t address);

/* `fd` is any socket. Any thread may call it. */
struct port_link interface_link(struct interface *interface, int fd);

bool socket_set(int fd, int level, int option, int value);
/* Asks for deep buffers and for a count of overflows. Without rights, the host's limits apply. */
void socket_deepen(int fd);
