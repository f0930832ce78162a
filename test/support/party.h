/* The members of one group in a lab, which make the same calls, and a check of what they get. */
#pragma once

#include "collective/collectives.h"
#include "support/typed_lab.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define CALL(...) ((struct collective_call){.operation = __VA_ARGS__})
#define PARTY_SLOW_BPS UINT64_C(200000000)
#define PARTY_SHAPES 8

extern const char *const party_shapes[PARTY_SHAPES];

struct party_member {
	struct party *party;
	struct lab_member *host;
	struct group_member *member; /* NULL before it joins, and after it leaves */
	struct collective_call call;
	struct collective_extent extent;
	uint8_t *memory[2];
	uint8_t *given; /* a copy of what it gave */
	unsigned int pending;
	bool failed;
	uint32_t culprit;
	struct error failure;
};

struct party {
	struct lab *lab;
	struct random random;
	const char *name;
	uint32_t size;
	const char *nodes[GROUP_MEMBERS_MAX];
	struct party_member members[GROUP_MEMBERS_MAX];
	bool in_place; /* where the operation allows it */
};

/* `hosts` has each rank's index in the lab; NULL puts one on every node. None has joined yet. */
struct party *party_new(struct lab *lab, const uint32_t *hosts, uint32_t size);
/* The same, and fails the test unless all can join. */
struct party *party_assemble(struct lab *lab, const uint32_t *hosts, uint32_t size);
void party_free(struct party *party);

struct typed_lab *party_slow_lab(const char *topology, uint64_t seed);
/* Frees both. Fails the test if any message broke the protocol. */
void party_finish(struct party *party, struct typed_lab *typed);

void party_join(struct party *party, uint32_t rank, uint64_t timeout_ns);
void party_leave(struct party *party, uint32_t rank, const char *cause);
/* Kills a node, with its members. */
void party_kill(struct party *party, struct lab_member *host);

/* With buffers of its own at odd addresses, and random contents. */
void party_start(struct party *party, uint32_t rank, struct collective_call call);
void party_start_all(struct party *party, struct collective_call call);
/* Runs the lab until nothing is pending, and returns how long that took. */
uint64_t party_wait(struct party *party);
/* Whether the member's last call gave the right result. */
bool party_is_right(const struct party *party, uint32_t rank);
/* Starts all and waits. Fails the test unless all are right, with the same bits where they should.
 */
uint64_t party_run(struct party *party, struct collective_call call);
/* Fails the test unless all are right. */
void party_expect_right(const struct party *party);
/* Fails the test unless every member that is left has failed, and blames this rank in these words.
 */
void party_expect_blame(const struct party *party, uint32_t culprit, const char *words);
