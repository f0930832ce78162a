/* Finds the headers in a captured frame. Checksums are not checked: offloads leave them wrong. */
#pragma once

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>

#include "base/bytes.h"
#include "drivers/pcap/capture.h"

/* Each points into the frame, and is NULL unless the frame has all of that header. */
struct captured_packet {
	const struct rte_ether_hdr *ethernet;
	const struct rte_arp_hdr *arp;
	const struct rte_ipv4_hdr *ip;
	const struct rte_tcp_hdr *tcp;
	struct reader payload; /* of TCP */
};

struct captured_packet captured_packet_of(const struct capture_frame *frame);
