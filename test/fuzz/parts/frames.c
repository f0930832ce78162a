/*
 * Ethernet, ARP, IPv4, ICMP, IGMP, UDP and hellos, while hosts meet. If the meddler lacks the key,
 * they must meet in spite of it.
 */
#include <netinet/ip_icmp.h>
#include <stdlib.h>

#include <rte_ip.h>
#include <rte_tcp.h>

#include "fuzz/harness/meddler.h"
#include "fuzz/harness/mishap.h"
#include "fuzz/harness/taps.h"
#include "fuzz/harness/unseal.h"

#define SPAN 48
#define GROUP RTE_IPV4(239U, 192, 0, 1)
#define ALL_HOSTS RTE_IPV4(224U, 0, 0, 1)

enum variant {
	WITHOUT_KEY = 1 << 0,
	THREE_HOSTS = 1 << 1,
	LINK_LOCAL = 1 << 2,
	TWO_RAILS = 1 << 3, /* and two lcores */
	HOSTED = 1 << 4,
	VARIANTS = 1 << 5,
};

/* What routers and other hosts send, and weft never does. */
static void send_foreign_frames(const struct fixture_host *to)
{
	static const uint8_t echo[16] = {ICMP_ECHO};
	static const uint8_t version_2_query[8] = {0x11, 1};
	static const uint8_t version_3_query[12] = {0x11, 1, 0, 0, 239, 192, 0, 1};
	static const uint8_t version_2_report[8] = {0x16, 0, 0, 0, 239, 192, 0, 1};
	static const struct rte_tcp_hdr syn = {.data_off = sizeof(syn) << 2,
					       .tcp_flags = RTE_TCP_SYN_FLAG};
	rte_be32_t address = net_address(to->net, 0);
	rte_be32_t from = net_address(to->fixture->hosts[1].net, 0);
	const struct {
		uint8_t icmp[8];
		struct rte_ipv4_hdr ip;
		uint8_t tcp[8];
	} too_big = {{3, 4, 0, 0, 0, 0, 3, 0},
		     {.version_ihl = RTE_IPV4_VHL_DEF,
		      .next_proto_id = IPPROTO_TCP,
		      .src_addr = address},
		     {0}};

	tap_inject_ip(to->ports[0], from, IPPROTO_TCP, address, reader_of(&syn, sizeof(syn)));
	tap_inject_ip(to->ports[0], from, IPPROTO_ICMP, address, reader_of(echo, sizeof(echo)));
	tap_inject_ip(to->ports[0], from, IPPROTO_ICMP, address,
		      reader_of(&too_big, sizeof(too_big)));
	tap_inject_ip(to->ports[0], from, IPPROTO_IGMP, RTE_BE32(GROUP),
		      reader_of(version_3_query, 12));
	tap_inject_ip(to->ports[0], from, IPPROTO_IGMP, RTE_BE32(ALL_HOSTS),
		      reader_of(version_2_query, 8));
	tap_inject_ip(to->ports[0], from, IPPROTO_IGMP, RTE_BE32(GROUP),
		      reader_of(version_2_report, 8));
}

static void run(struct reader input)
{
	uint8_t variant = meddler_open(input);

	unsealed = !(variant & WITHOUT_KEY);

	struct fixture *fixture = fixture_new(&(struct fixture_config){
		.hosts = variant & THREE_HOSTS ? 3 : 2,
		.rails = variant & TWO_RAILS ? 2 : 1,
		.lcores = variant & TWO_RAILS ? 2 : 1,
		.link_local = (variant & (LINK_LOCAL | HOSTED)) == LINK_LOCAL,
		.hosted = variant & HOSTED,
		.neighbours = true,
	});
	struct fixture_host *first = &fixture->hosts[0];

	for (unsigned int host = 0; host < fixture->config.hosts; host++)
		tap_port(fixture->hosts[host].ports[0], TAP_FRAME, 0);
	meddler_start(SPAN, mishap_befall, fixture);
	FIXTURE_RUN_UNTIL(fixture, neighbours_count(first->neighbours) > 0, 10 * SECOND_NS);
	net_join(first->net, 0, RTE_BE32(GROUP));
	send_foreign_frames(first);
	fixture_run(fixture, 150 * MILLISECOND_NS);
	hellos_goodbye(fixture->hosts[1].hellos);
	fixture_run(fixture, MILLISECOND_NS);
	fixture_stop(&fixture->hosts[1]);
	fixture_start(&fixture->hosts[1]);
	fixture_run(fixture, 150 * MILLISECOND_NS);
	net_leave(first->net, 0, RTE_BE32(GROUP));
	meddler_stop();
	mishaps_end();
	if (!unsealed || !meddler.altered)
		fixture_meet(fixture);
	fixture_free(fixture);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part frames_part = {run, sow, .has_edits = true};
