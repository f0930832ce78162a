#include "support/party.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "schedule/planner.h"
#include "support/cabling.h"
#include "support/test.h"

#define PATIENCE_NS (60 * SECOND_NS)

static const uint8_t widths[COLLECTIVE_TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};

static void on_done(void *context, const struct group_failure *failure)
{
	struct party_member *member = context;

	assert_true(member->pending-- > 0);
	if (failure == NULL)
		return;
	member->failed = true;
	member->culprit = failure->rank;
	error_set(&member->failure, "%s", failure->text);
}

struct party *party_new(struct lab *lab, const uint32_t *hosts, uint32_t size)
{
	struct party *party = NEW(struct party);

	party->lab = lab;
	party->random = random_seeded(lab->config.seed);
	party->name = "party";
	party->size = hosts != NULL ? size : lab->size;
	for (uint32_t rank = 0; rank < party->size; rank++) {
		party->members[rank].party = party;
		party->members[rank].host = &lab->members[hosts != NULL ? hosts[rank] : rank];
		party->nodes[rank] = party->members[rank].host->pipeline->node.name;
	}
	return party;
}

void party_join(struct party *party, uint32_t rank, uint64_t timeout_ns)
{
	struct party_member *member = &party->members[rank];
	const struct group_request request = {party->name, party->nodes, party->size, rank,
					      timeout_ns,  on_done,	 member};
	struct error error;

	member->member =
		group_join(node_group_owner(lab_node(member->host), party->name)->collectives,
			   &request, &error);
	if (member->member == NULL)
		fail_msg("%s", error.text);
	member->pending++;
}

struct party *party_assemble(struct lab *lab, const uint32_t *hosts, uint32_t size)
{
	struct party *party = party_new(lab, hosts, size);

	for (uint32_t rank = 0; rank < party->size; rank++)
		party_join(party, rank, PATIENCE_NS / 2);
	party_wait(party);
	party_expect_right(party);
	return party;
}

static void drop_buffers(struct party_member *member)
{
	free(member->memory[0]);
	free(member->memory[1]);
	free(member->given);
	member->memory[0] = member->memory[1] = member->given = NULL;
}

/* Its memory goes at once, so that ASan sees any later use. */
void party_leave(struct party *party, uint32_t rank, const char *cause)
{
	struct party_member *member = &party->members[rank];

	if (member->member != NULL)
		group_leave(member->member, cause);
	member->member = NULL;
	member->pending = 0;
	free(member->memory[0]);
	free(member->memory[1]);
	member->memory[0] = member->memory[1] = NULL;
}

void party_kill(struct party *party, struct lab_member *host)
{
	lab_hold(host);
	lab_kill(host);
	for (uint32_t rank = 0; rank < party->size; rank++)
		if (party->members[rank].host == host)
			party_leave(party, rank, NULL);
	lab_release(host);
}

void party_free(struct party *party)
{
	for (uint32_t rank = 0; rank < party->size; rank++) {
		party_leave(party, rank, NULL);
		drop_buffers(&party->members[rank]);
	}
	free(party);
}

static bool reduces(const struct collective_call *call)
{
	return call->operation == PLAN_REDUCE || call->operation == PLAN_ALLREDUCE;
}

/* Reals lie between 0.5 and 1.5, so that the order of a sum shows only in its last bits. */
static void fill(struct party *party, const struct collective_call *call, uint8_t *data,
		 size_t length)
{
	size_t width = widths[call->type];

	random_fill(&party->random, data, length);
	for (size_t i = 0; reduces(call) && call->type >= COLLECTIVE_FLOAT && i < length;
	     i += width) {
		double wide = 0.5 + (double)random_below(&party->random, 1 << 30) / (1 << 30);
		float narrow = (float)wide;

		memcpy(data + i, width == sizeof(wide) ? (void *)&wide : &narrow, width);
	}
}

void party_start(struct party *party, uint32_t rank, struct collective_call call)
{
	struct party_member *member = &party->members[rank];
	struct collective_extent *extent = &member->extent;
	struct error error;

	assert_true(collective_check(&call, party->size, rank, extent, &error));
	drop_buffers(member);
	member->memory[0] = memory_raw(extent->send + 1);
	member->memory[1] = memory_raw(extent->receive + 1);

	uint8_t *send = member->memory[0] + 1;
	uint8_t *receive = member->memory[1] + 1;
	bool in_place = party->in_place && call.operation != PLAN_ALLTOALL && extent->send > 0 &&
			extent->receive > 0;

	if (in_place && extent->send > extent->receive)
		receive = send + rank * call.bytes;
	else if (in_place)
		send = receive + (extent->send < extent->receive ? rank * call.bytes : 0);
	random_fill(&party->random, receive, extent->receive);
	fill(party, &call, send, extent->send);
	member->given = call.operation == PLAN_BROADCAST ? memory_copy(receive, call.bytes)
							 : memory_copy(send, extent->send);
	call.send = send;
	call.receive = receive;
	member->call = call;
	if (!collective_start(member->member, &call, on_done, member, &error))
		fail_msg("%s", error.text);
	member->pending++;
}

void party_start_all(struct party *party, struct collective_call call)
{
	for (uint32_t rank = 0; rank < party->size; rank++)
		if (party->members[rank].member != NULL)
			party_start(party, rank, call);
}

uint64_t party_wait(struct party *party)
{
	struct timers *timers = &party->lab->timers;
	uint64_t began_ns = timers->now_ns;

	for (uint32_t rank = 0; rank < party->size; rank++)
		while (party->members[rank].pending > 0)
			if (!timers_step(timers, began_ns + PATIENCE_NS))
				fail_msg("seed %" PRIu64 ": rank %u hangs", party->lab->config.seed,
					 rank);
	return timers->now_ns - began_ns;
}

static double real_at(const uint8_t *data, size_t width)
{
	float narrow;
	double wide;

	memcpy(width == sizeof(wide) ? (void *)&wide : &narrow, data, width);
	return width == sizeof(wide) ? wide : narrow;
}

static bool real_is_right(const struct party *party, const struct collective_call *call, size_t at)
{
	size_t width = widths[call->type];
	double result = real_at(party->members[0].given + at, width);

	for (uint32_t rank = 1; rank < party->size; rank++) {
		double term = real_at(party->members[rank].given + at, width);
		const double choices[] = {result + term, fmin(result, term), fmax(result, term),
					  result * term};

		result = choices[call->reduction];
	}
	return fabs(real_at((uint8_t *)call->receive + at, width) - result) <=
	       result * (width == sizeof(double) ? 1e-13 : 1e-5);
}

/* In the high bits, where it wraps as it should. */
static uint64_t integer_at(const uint8_t *data, size_t width)
{
	uint64_t value = 0;

	memcpy(&value, data, width);
	return value << (64 - 8 * width);
}

static bool integer_is_right(const struct party *party, const struct collective_call *call,
			     size_t at)
{
	size_t width = widths[call->type];
	uint64_t sign = call->type % 2 == 0 ? UINT64_C(1) << 63 : 0;
	uint64_t result = integer_at(party->members[0].given + at, width);

	for (uint32_t rank = 1; rank < party->size; rank++) {
		uint64_t term = integer_at(party->members[rank].given + at, width);
		bool less = (term ^ sign) < (result ^ sign);
		const uint64_t choices[] = {result + term, less ? term : result,
					    less ? result : term,
					    result * (term >> (64 - 8 * width))};

		result = choices[call->reduction];
	}
	return integer_at((uint8_t *)call->receive + at, width) == result;
}

bool party_is_right(const struct party *party, uint32_t rank)
{
	const struct party_member *member = &party->members[rank];
	const struct collective_call *call = &member->call;
	bool personal = call->operation == PLAN_SCATTER || call->operation == PLAN_ALLTOALL;
	bool from_root = call->operation == PLAN_SCATTER || call->operation == PLAN_BROADCAST;
	bool right = !member->failed;

	for (size_t at = 0; right && at < member->extent.receive;
	     at += reduces(call) ? widths[call->type] : call->bytes) {
		if (!reduces(call))
			right = memcmp((uint8_t *)call->receive + at,
				       party->members[from_root ? call->root : at / call->bytes]
						       .given +
					       (personal ? rank * call->bytes : 0),
				       call->bytes) == 0;
		else if (call->operation == PLAN_ALLREDUCE && rank > 0 && party->members[0].member)
			return memcmp(call->receive, party->members[0].call.receive, call->bytes) ==
			       0;
		else if (call->type >= COLLECTIVE_FLOAT)
			right = real_is_right(party, call, at);
		else
			right = integer_is_right(party, call, at);
	}
	return right;
}

void party_expect_right(const struct party *party)
{
	for (uint32_t rank = 0; rank < party->size; rank++) {
		const struct party_member *member = &party->members[rank];

		if (member->member != NULL && !party_is_right(party, rank))
			fail_msg("seed %" PRIu64 ": %s of %" PRIu64 " bytes at rank %u: %s",
				 party->lab->config.seed,
				 plan_operation_name(member->call.operation), member->call.bytes,
				 rank, member->failed ? member->failure.text : "wrong result");
	}
}

uint64_t party_run(struct party *party, struct collective_call call)
{
	party_start_all(party, call);

	uint64_t elapsed_ns = party_wait(party);

	party_expect_right(party);
	return elapsed_ns;
}

void party_expect_blame(const struct party *party, uint32_t culprit, const char *words)
{
	for (uint32_t rank = 0; rank < party->size; rank++) {
		const struct party_member *member = &party->members[rank];

		if (member->member != NULL && (!member->failed || member->culprit != culprit ||
					       strstr(member->failure.text, words) == NULL))
			fail_msg("seed %" PRIu64 ": rank %u has \"%s\", not \"%s\"",
				 party->lab->config.seed, rank, member->failure.text, words);
	}
}

const char *const party_shapes[PARTY_SHAPES] = {"switch:5",	 "spidergon:8", "ring:5",
						"mesh:3x3",	 "switch:4x2",	"torus:2x3",
						"fattree:2x2x2", "switch:2"};

struct typed_lab *party_slow_lab(const char *topology, uint64_t seed)
{
	struct lab_config config = typed_lab_config(topology);

	config.link.rate_bps = PARTY_SLOW_BPS;
	config.seed = seed;
	return typed_lab_new(config);
}

void party_finish(struct party *party, struct typed_lab *typed)
{
	assert_int_equal(cabling_count(typed->lab, "collective.drop_malformed"), 0);
	party_free(party);
	typed_lab_free(typed);
}
