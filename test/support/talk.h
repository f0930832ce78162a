/* Streams on the fixture's hosts, and ends that send and check numbered messages. */
#pragma once

#include "stream/stream.h"
#include "support/fixture.h"

/* One end of a stream. A test sets the first group of fields, and reads the second. */
struct talker {
	uint64_t to_send;  /* messages in all; call talker_send() after raising it */
	size_t size;	   /* of each, or 0 for sizes that vary up to `size_limit` */
	size_t size_limit; /* both ends must agree on these two */
	bool ignores_room; /* sends everything at once */
	bool closes;	   /* after the last message */
	bool echoes;

	struct talk *talk;
	struct stream *stream; /* NULL once it is gone */
	uint64_t sent;
	uint64_t received;
	uint64_t received_bytes;
	uint64_t received_ns;
	uint64_t longest_pause_ns; /* between two messages */
	uint64_t completions;
	char *cause; /* if it was closed with one */
};

struct talk_lcore {
	struct tcp *tcp;
	struct streams *streams;
};

struct talk {
	struct fixture *fixture;
	struct talk_lcore (*hosts)[FIXTURE_LCORES_MAX];
	struct talker model; /* what each accepted end starts as */
	struct talker **accepted;
	size_t accepted_count;
	size_t accepted_capacity;
	struct talker **opened;
	size_t opened_count;
	size_t opened_capacity;
};

/* With hosts that have met. */
struct talk *talk_new(struct fixture_config config);
void talk_free(struct talk *talk);
/* As in a crash, which sends nothing. The host's talkers must not be used again. */
void talk_stop(struct talk *talk, unsigned int host);
void talk_start(struct talk *talk, unsigned int host);

/* Opens a stream from lcore 0 of a host, and starts sending. The talk owns the result. */
struct talker *talk_open(struct talk *talk, unsigned int host, const char *peer, uint8_t home,
			 struct talker model);
/* Runs until this many streams have been accepted, and returns the last of them. */
struct talker *talk_accepted(struct talk *talk, size_t count);
void talker_send(struct talker *talker);

/* Fails the test unless the condition comes to hold in that much simulated time. */
#define TALK_AWAIT(talk, condition, limit_ns) \
	assert_true(FIXTURE_RUN_UNTIL((talk)->fixture, condition, limit_ns))

static inline uint64_t talk_now_ns(const struct talk *talk)
{
	return talk->fixture->timers.now_ns;
}

static inline struct port *talk_port(const struct talk *talk, unsigned int host, unsigned int rail)
{
	return talk->fixture->hosts[host].ports[rail];
}

static inline uint64_t talk_counter(const struct talk *talk, unsigned int host, const char *name)
{
	return fixture_counter(&talk->fixture->hosts[host], name);
}
