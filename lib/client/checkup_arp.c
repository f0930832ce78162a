/*
 * By default Linux answers ARP for all its addresses on every interface. With two on one segment,
 * unicast may then reach the wrong one, which halves the rate or, if that is no port, loses it.
 */
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#include "client/checkup.h"

static bool is_set(const char *interface, const char *setting)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/sys/net/ipv4/conf/%s/%s", interface, setting);

	FILE *file = fopen(path, "re");

	if (file == NULL)
		return false;

	bool set = fgetc(file) != '0';

	fclose(file);
	return set;
}

static bool answers_for_others(const char *interface)
{
	return !is_set("all", "arp_ignore") && !is_set(interface, "arp_ignore") &&
	       !is_set("all", "arp_filter") && !is_set(interface, "arp_filter");
}

static in_addr_t address_in(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr;
}

/* A name with a colon is a further address of an interface, and not another interface. */
static bool uses_arp(const struct ifaddrs *one)
{
	return one->ifa_addr != NULL && one->ifa_addr->sa_family == AF_INET &&
	       (one->ifa_flags & (IFF_UP | IFF_NOARP | IFF_LOOPBACK)) == IFF_UP &&
	       strchr(one->ifa_name, ':') == NULL;
}

static const char *find_rival(const struct ifaddrs *all, const struct ifaddrs *ours)
{
	for (const struct ifaddrs *other = all; other != NULL; other = other->ifa_next)
		if (uses_arp(other) && strcmp(other->ifa_name, ours->ifa_name) != 0 &&
		    ((address_in(other->ifa_addr) ^ address_in(ours->ifa_addr)) &
		     address_in(ours->ifa_netmask)) == 0 &&
		    answers_for_others(other->ifa_name))
			return other->ifa_name;
	return NULL;
}

void checkup_arp(json_t *findings, const char *interface)
{
	const char *rival = NULL;
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return;
	for (const struct ifaddrs *one = all; one != NULL && rival == NULL; one = one->ifa_next)
		if (uses_arp(one) && strcmp(one->ifa_name, interface) == 0)
			rival = find_rival(all, one);
	if (rival != NULL) {
		checkup_add(findings, "arp", VERDICT_WARNING,
			    "%s is in the subnet of %s and answers ARP for it, so packets may miss "
			    "the port",
			    rival, interface);
		checkup_remedy(findings, "sysctl -w net.ipv4.conf.all.arp_ignore=1");
	}
	freeifaddrs(all);
}
