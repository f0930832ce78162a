#include "drivers/ethdev/multicast.h"

#include <rte_ethdev.h>

#include "base/memory.h"
#include "port/group.h"

/* A device whose list is missing or full takes all multicast, or else all frames. */
static int apply(const struct multicast_filter *filter, uint16_t device)
{
	struct rte_ether_addr *macs = filter->count != 0 ? filter->macs : NULL;

	if (rte_eth_dev_set_mc_addr_list(device, macs, filter->count) == 0) {
		rte_eth_allmulticast_disable(device);
		return 0;
	}
	if (rte_eth_allmulticast_enable(device) == 0)
		return 0;

	int result = rte_eth_promiscuous_enable(device);

	/* One that knows none of the three filters nothing. */
	return result == -ENOTSUP ? 0 : result;
}

int multicast_filter_add(struct multicast_filter *filter, uint16_t device, rte_be32_t group)
{
	RESERVE(filter->macs, filter->capacity, filter->count + 1);
	filter->macs[filter->count++] = group_mac(group);

	int result = apply(filter, device);

	if (result < 0)
		multicast_filter_remove(filter, device, group);
	return result;
}

void multicast_filter_remove(struct multicast_filter *filter, uint16_t device, rte_be32_t group)
{
	struct rte_ether_addr mac = group_mac(group);

	for (size_t i = 0; i < filter->count; i++) {
		if (rte_is_same_ether_addr(&filter->macs[i], &mac)) {
			filter->macs[i] = filter->macs[--filter->count];
			apply(filter, device);
			return;
		}
	}
}
