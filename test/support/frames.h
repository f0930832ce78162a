/* Frames for host n1 of a fixture, written out as the RFCs draw them, and what it sends. */
#pragma once

#include "support/traffic.h"

#define OURS 0x02, 0, 0, 0, 0, 0 /* the MAC of n1, at 10.0.0.1 */
#define THEIRS 0x02, 0xaa, 0xbb, 0xcc, 0xdd, 0xee
#define EVERYONE 0xff, 0xff, 0xff, 0xff, 0xff, 0xff
#define US 10, 0, 0, 1
#define THEM 10, 0, 9, 9
#define GROUP 239, 193, 2, 3
#define ARP(operation) 0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0, operation
#define IPV4(length, protocol) 0x08, 0, 0x45, 0, 0, 20 + (length), 0, 0, 0, 0, 64, protocol, 0, 0
#define IP_AT RTE_ETHER_HDR_LEN
#define L4_AT (IP_AT + 20)
#define IGMP_AT (L4_AT + 4)
#define ARP_TARGET_AT (IP_AT + 24)

/* clang-format off */
static const uint8_t who_has[] = {EVERYONE, THEIRS, ARP(1), THEIRS, THEM, 0, 0, 0, 0, 0, 0, US};
static const uint8_t is_at[] = {THEIRS, OURS, ARP(2), OURS, US, THEIRS, THEM};
static const uint8_t rival[] = {EVERYONE, THEIRS, ARP(1), THEIRS, US, 0, 0, 0, 0, 0, 0, US};
static const uint8_t ping[] = {OURS, THEIRS, IPV4(11, 1), THEM, US,
	8, 0, 0x33, 0x9a, 0, 1, 0, 2, 'a', 'b', 'c'};
static const uint8_t too_big[] = {OURS, THEIRS, IPV4(36, 1), THEM, US,
	3, 4, 0x44, 0x59, 0, 0, 0x05, 0x00,
	0x45, 0, 0x05, 0xdc, 0, 0, 0x40, 0, 64, 6, 0, 0, US, 10, 7, 7, 7, 0x80, 1, 0, 80, 0x4d, 0x5f, 0, 0};
static const uint8_t query_v1[] = {1, 0, 0x5e, 0, 0, 1, THEIRS, IPV4(8, 2), THEM, 224, 0, 0, 1,
	0x11, 0, 0xee, 0xff, 0, 0, 0, 0};
static const uint8_t query_v2[] = {1, 0, 0x5e, 0, 0, 1, THEIRS, IPV4(8, 2), THEM, 224, 0, 0, 1,
	0x11, 10, 0xee, 0xf5, 0, 0, 0, 0};
static const uint8_t query_v3[] = {1, 0, 0x5e, 0x41, 2, 3, THEIRS, IPV4(12, 2), 0, 0, 0, 0, GROUP,
	0x11, 10, 0xfa, 0xb3, GROUP, 2, 125, 0, 0};
static const uint8_t segment[] = {OURS, THEIRS, IPV4(21, 6), THEM, US,
	0, 80, 0x80, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0x50, 0x10, 1, 0, 0, 0, 0, 0, 'x'};
static const uint8_t datagram[] = {OURS, THEIRS, IPV4(11, 17), THEM, US,
	0x1d, 0x17, 0x1d, 0x17, 0, 11, 0, 0, DATAGRAM_VERSION, DATAGRAM_TCP, 0};
/* clang-format on */

extern struct recording frames_sent;

/* Lets the announcements pass, then records what n1 sends. */
struct fixture *frames_settled(struct fixture_config config);
void frames_feed(struct fixture *fixture, const uint8_t *bytes, size_t length);
uint64_t frames_counter(const struct fixture *fixture, const char *name);

#define FEED(fixture, frame) frames_feed(fixture, frame, sizeof(frame))
