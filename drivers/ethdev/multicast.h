/* A device's multicast filter, which is given its whole list at each change. */
#pragma once

#include <rte_ether.h>

/* Ready for use when zeroed. free() its `macs`. */
struct multicast_filter {
	struct rte_ether_addr *macs; /* one for each group, so some may be equal */
	size_t count;
	size_t capacity;
};

/* Returns 0 or a negative errno. */
int multicast_filter_add(struct multicast_filter *filter, uint16_t device, rte_be32_t group);
void multicast_filter_remove(struct multicast_filter *filter, uint16_t device, rte_be32_t group);
