/* IPv4 addresses, in network order. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

static inline bool address_is_loopback(in_addr_t address)
{
	return ntohl(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}
