/* IPv4 multicast on Ethernet. */
#pragma once

#include <rte_byteorder.h>
#include <rte_ether.h>

/* RFC 1112, section 6.4: the low 23 bits of the group, so 32 groups share each MAC. */
static inline struct rte_ether_addr group_mac(rte_be32_t group)
{
	uint32_t bits = rte_be_to_cpu_32(group);

	return (struct rte_ether_addr){
		{0x01, 0x00, 0x5e, (bits >> 16) & 0x7f, (bits >> 8) & 0xff, bits & 0xff}};
}
