/*
 * Hosts that run casts of random bytes from memory. The first host sends to all others, and each
 * sink compares what it is given with the original.
 */
#pragma once

#include "cast/cast.h"
#include "test/support/fixture.h"

/* A host's layers above net, and how its disk behaves. */
struct attendee {
	struct audience *audience;
	struct fixture_host *host;
	struct tcp *tcp;
	struct streams *streams;
	struct casts *casts; /* NULL once it has been killed */
	struct timed_executor disk;
	uint64_t fails_at; /* I/O from this offset on fails */
	uint64_t sync_ns;  /* that a sink takes to finish */
	bool refuses;
	size_t open_stores;
	uint64_t written; /* by its latest sink */
	uint64_t finished_ns;
};

/* One cast, and its results. */
struct show {
	struct cast *cast;
	bool done;
	const struct timers *timers;
	uint64_t started_ns;
	uint64_t elapsed_ns;
	struct cast_progress progress;
	enum cast_outcome *outcomes; /* by host; the sender's is CAST_PENDING */
	char (*answers)[128];
};

struct audience {
	struct fixture *fixture;
	size_t count;
	struct attendee *attendees;
	uint8_t *content;
	uint64_t length;
	struct show shows[2];
	size_t show_count;
};

/* The hosts have met. */
struct audience *audience_new(struct fixture_config config, uint64_t length);
/* Fails the test unless every cast ends on every host, and releases its store. */
void audience_free(struct audience *audience);

/* Fills in all of the request but its options. Its `member_count` adds members that are away. */
struct show *audience_start(struct audience *audience, struct cast_request options);
void audience_wait(struct audience *audience, const struct show *show);
/* Runs until a host has written this share of the content. */
void audience_run_to(struct audience *audience, size_t host, double share);
/* Starts, waits, and fails the test unless every member has every byte. */
struct show *audience_cast(struct audience *audience, struct cast_request options);
/* Fails the test unless all members but `except`, which may be 0, have every byte. */
void audience_check(const struct audience *audience, const struct show *show, size_t except);
/* As by a power cut. */
void audience_kill(struct audience *audience, size_t host);

struct port *audience_port(const struct audience *audience, size_t host, unsigned int rail);
uint64_t audience_counter(const struct audience *audience, size_t host, const char *name);
/* Bits of content for each second that the cast took. */
uint64_t show_rate_bps(const struct show *show);
