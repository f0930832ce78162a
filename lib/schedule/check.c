#include "schedule/check.h"

#include "base/memory.h"

/* What each operation is for. */
static const struct goal {
	bool from_root; /* only the root has data; else all have */
	bool to_root;	/* only the root wants it; else all do */
	bool personal;	/* an origin has a different message for each target */
	bool summed;	/* what is wanted is a sum over all processors */
	bool copied;	/* a message, or a finished sum, goes to everyone */
} goals[PLAN_OPERATION_COUNT] = {
	[PLAN_BROADCAST] = {.from_root = true, .copied = true},
	[PLAN_SCATTER] = {.from_root = true, .personal = true},
	[PLAN_GATHER] = {.to_root = true, .personal = true},
	[PLAN_ALLGATHER] = {.copied = true},
	[PLAN_ALLTOALL] = {.personal = true},
	[PLAN_REDUCE] = {.to_root = true, .summed = true},
	[PLAN_ALLREDUCE] = {.summed = true, .copied = true},
	[PLAN_BARRIER] = {.summed = true, .copied = true},
};

#define NOWHERE UINT32_MAX

/* The uses of a link or of a processor's ports, in the last step that had any. */
struct tally {
	uint32_t step, count;
};

struct proof {
	const struct topology *topology;
	const struct plan *plan;
	const struct goal *goal;
	uint32_t processors;
	struct tally *leaving, *entering; /* for each end */
	struct tally *sending, *receiving;
	/*
	 * For personal messages, by origin and target: who has it. Otherwise by owner and
	 * processor: how many terms of the owner's message or sum it has. Terms move and are never
	 * copied until the sum is whole, so a full count has each exactly once.
	 */
	uint32_t *state;
	uint32_t whole;
	uint32_t *carried; /* by each transfer, in terms */
	struct error *error;
};

static uint32_t *state_at(const struct proof *proof, uint32_t row, uint32_t column)
{
	return &proof->state[(size_t)row * proof->processors + column];
}

static bool has_data(const struct proof *proof, uint32_t processor)
{
	return !proof->goal->from_root || processor == proof->plan->request.root;
}

static bool wants_data(const struct proof *proof, uint32_t processor)
{
	return !proof->goal->to_root || processor == proof->plan->request.root;
}

static uint32_t count_use(struct tally *tally, uint32_t step)
{
	if (tally->step != step)
		*tally = (struct tally){step, 0};
	return ++tally->count;
}

static bool check_path(struct proof *proof, const struct plan_transfer *transfer)
{
	const struct topology *topology = proof->topology;
	uint32_t router = transfer->from / proof->plan->request.fat;

	if ((size_t)transfer->first_hop + transfer->hop_count > proof->plan->hop_count)
		return error_set(proof->error, "its path is not in the plan");
	for (uint32_t i = 0; i < transfer->hop_count; i++) {
		struct tree_hop hop = proof->plan->hops[transfer->first_hop + i];

		if (MAX(hop.from, hop.to) >= topology->end_count || hop.from == hop.to ||
		    topology->ends[hop.from].segment != topology->ends[hop.to].segment)
			return error_set(proof->error, "hop %u follows no link", i);
		if (topology->ends[hop.from].node != router)
			return error_set(proof->error, "hop %u does not start at router %u", i,
					 router);
		if (count_use(&proof->leaving[hop.from], transfer->step) > 1)
			return error_set(proof->error, "a link out of router %u is used twice",
					 router);
		router = topology->ends[hop.to].node;
		if (count_use(&proof->entering[hop.to], transfer->step) > 1)
			return error_set(proof->error, "a link into router %u is used twice",
					 router);
	}
	return router == transfer->to / proof->plan->request.fat ||
	       error_set(proof->error, "its path ends at router %u", router);
}

static bool check_ports(struct proof *proof, const struct plan_transfer *transfer)
{
	uint32_t ports = proof->plan->request.ports;

	if (MAX(MAX(transfer->from, transfer->to), transfer->origin) >= proof->processors ||
	    (transfer->target != PLAN_EVERYONE && transfer->target >= proof->processors))
		return error_set(proof->error, "it names a processor that does not exist");
	if (count_use(&proof->sending[transfer->from], transfer->step) > ports)
		return error_set(proof->error, "the sender sends more than %u", ports);
	if (count_use(&proof->receiving[transfer->to], transfer->step) > ports)
		return error_set(proof->error, "the receiver receives more than %u", ports);
	return true;
}

/* Takes the message from its sender. Returns the terms in it, or 0 if the sender lacks it. */
static uint32_t pick_up(struct proof *proof, const struct plan_transfer *transfer)
{
	if (transfer->target == PLAN_EVERYONE) {
		bool held = proof->goal->copied &&
			    *state_at(proof, transfer->origin, transfer->from) == proof->whole;

		return held ? proof->whole : 0;
	}
	if (proof->goal->personal) {
		uint32_t *holder = state_at(proof, transfer->origin, transfer->target);

		if (*holder != transfer->from)
			return 0;
		*holder = NOWHERE;
		return 1;
	}
	if (!proof->goal->summed || transfer->origin != transfer->from)
		return 0;

	uint32_t *sum = state_at(proof, transfer->target, transfer->from);
	uint32_t terms = *sum;

	*sum = 0;
	return terms;
}

static void deliver(struct proof *proof, const struct plan_transfer *transfer, uint32_t terms)
{
	if (transfer->target == PLAN_EVERYONE)
		*state_at(proof, transfer->origin, transfer->to) = terms;
	else if (proof->goal->personal)
		*state_at(proof, transfer->origin, transfer->target) = transfer->to;
	else
		*state_at(proof, transfer->target, transfer->to) += terms;
}

static bool check_departure(struct proof *proof, size_t index)
{
	const struct plan_transfer *transfer = &proof->plan->transfers[index];

	if (!check_ports(proof, transfer) || !check_path(proof, transfer))
		return false;
	proof->carried[index] = pick_up(proof, transfer);
	return proof->carried[index] > 0 ||
	       error_set(proof->error, "the sender does not hold that message");
}

/* All of a step's messages leave before any arrives. */
static bool play_steps(struct proof *proof)
{
	const struct plan *plan = proof->plan;
	size_t next = 0;

	for (uint32_t step = 0; step < plan->step_count; step++) {
		size_t first = next;

		for (; next < plan->transfer_count && plan->transfers[next].step == step; next++)
			if (!check_departure(proof, next))
				return error_prefix(proof->error, "step %u, from %u to %u",
						    step + 1, plan->transfers[next].from,
						    plan->transfers[next].to);
		for (size_t i = first; i < next; i++)
			deliver(proof, &plan->transfers[i], proof->carried[i]);
	}
	return next == plan->transfer_count ||
	       error_set(proof->error, "transfer %zu is out of order, or after the last step",
			 next);
}

static void deal_data(struct proof *proof)
{
	for (uint32_t row = 0; row < proof->processors; row++) {
		for (uint32_t column = 0; column < proof->processors; column++) {
			uint32_t *state = state_at(proof, row, column);

			if (proof->goal->personal)
				*state = has_data(proof, row) && wants_data(proof, column)
						 ? row
						 : NOWHERE;
			else if (proof->goal->summed)
				*state = wants_data(proof, row);
			else
				*state = row == column && has_data(proof, row);
		}
	}
}

static bool check_arrivals(const struct proof *proof)
{
	const struct goal *goal = proof->goal;

	for (uint32_t owner = 0; owner < proof->processors; owner++) {
		if (!(goal->summed ? wants_data(proof, owner) : has_data(proof, owner)))
			continue;
		for (uint32_t to = 0; to < proof->processors; to++)
			if (wants_data(proof, to) &&
			    *state_at(proof, owner, to) != (goal->personal ? to : proof->whole))
				return error_set(proof->error, "the %s of %u never arrives at %u",
						 goal->summed ? "whole sum" : "message", owner, to);
	}
	return true;
}

bool plan_check(const struct topology *topology, const struct plan *plan, struct error *error)
{
	uint32_t processors = topology->node_count * plan->request.fat;
	const struct goal *goal = &goals[plan->request.operation];
	struct proof proof = {
		.topology = topology,
		.plan = plan,
		.goal = goal,
		.processors = processors,
		.leaving = NEW_ARRAY(struct tally, topology->end_count),
		.entering = NEW_ARRAY(struct tally, topology->end_count),
		.sending = NEW_ARRAY(struct tally, processors),
		.receiving = NEW_ARRAY(struct tally, processors),
		.state = NEW_ARRAY(uint32_t, (size_t)processors * processors),
		.whole = goal->summed ? processors : 1,
		.carried = NEW_ARRAY(uint32_t, plan->transfer_count),
		.error = error,
	};

	deal_data(&proof);

	bool ok = play_steps(&proof) && check_arrivals(&proof) &&
		  (plan->step_count >= plan->bound.steps ||
		   error_set(error, "it beats its bound of %u steps", plan->bound.steps));

	free(proof.leaving);
	free(proof.entering);
	free(proof.sending);
	free(proof.receiving);
	free(proof.state);
	free(proof.carried);
	return ok;
}
