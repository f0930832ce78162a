/* Channels laid by hand between hosts on a rail. */
#pragma once

#include "forward/forward.h"
#include "support/fixture.h"

#define HOSTS 6
#define SIZE 1400  /* of a datagram */
#define HEADERS 42 /* Ethernet, IPv4 and UDP */
#define TRAIN 40
#define AMPLE ((size_t)16 << 20)
#define NONE (-1)

struct station {
	struct forwarder *forwarders[FIXTURE_LCORES_MAX];
	uint64_t received[UINT8_MAX + 1]; /* by flow */
	uint64_t last_ns[UINT8_MAX + 1];
};

struct yard {
	struct fixture *fixture;
	struct station stations[HOSTS];
	struct flow *flows[2 * HOSTS];
	size_t flow_count;
};

/* A tree, and a source that sends as fast as it has room. */
struct flow {
	struct yard *yard;
	uint8_t number;
	int root;
	struct channel *channels[HOSTS];
	struct timer room;
	size_t trains_left;
};

/* Two trees, as each host's parent. */
static const int star[HOSTS] = {NONE, 0, 1, 1, 1, 1};
static const int chain[HOSTS] = {NONE, 0, 1, 2, NONE, NONE};

struct yard *yard_new(struct fixture_config config, size_t buffer_bytes);
void yard_free(struct yard *yard);
uint64_t yard_counter(const struct yard *yard, int host, const char *counter);
void yard_assert_no_drops(const struct yard *yard);

/* Host i hangs from parents[i], over the rail that its number names. All but the root receive. */
struct flow *flow_new(struct yard *yard, int root, const int parents[HOSTS]);
void flow_start(struct flow *flow, size_t trains);
/* Each datagram names another home, so that with several lcores most must cross. */
void flow_send_train(struct flow *flow, size_t packets, size_t size);
