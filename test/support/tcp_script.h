/*
 * Our TCP on one host, and on the other a test that plays the peer segment by segment. Sequence
 * numbers are written and read relative to each side's SYN.
 */
#pragma once

#include "tcp/segment.h"
#include "test/support/fixture.h"
#include "test/support/tcp_user.h"

#define SCRIPT_PORT 7200
#define SCRIPT_MSS 1000 /* after the timestamp */
#define SCRIPT_HEARD_MAX 64

struct script {
	struct fixture *fixture;
	struct tcp *tcp;
	struct tcp_user user;
	uint16_t peer_port;
	uint32_t peer_initial;
	uint32_t our_initial;
	/* What our TCP sent since the last script_send() or script_wait(), without payloads. */
	struct segment heard[SCRIPT_HEARD_MAX];
	struct sack_block heard_sacks[SCRIPT_HEARD_MAX][DATAGRAM_SACKS_MAX];
	size_t heard_count;
};

/* cmocka fixtures, whose state is the script: one that listens, and one that is connected too. */
int script_listen(void **state);
int script_connect(void **state);
int script_free(void **state);

/* `length` bytes of the pattern follow the header. A window of 0 means a wide one. */
void script_send(struct script *script, struct segment segment);
#define SEND(script, ...) script_send(script, (struct segment){__VA_ARGS__})
void script_send_syn(struct script *script);
void script_wait(struct script *script, uint64_t duration_ns);
/* Has the user write this many segments, and waits until they are heard. */
void script_write(struct script *script, size_t segments);
uint64_t script_counter(const struct script *script, const char *name);
