/*
 * Allgather on any cabling. In each step the processors that are furthest behind choose first, and
 * each takes from a near sender the message that is scarcest around it. Attempts differ in how far
 * "around" reaches, and in how ties fall.
 */
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "schedule/glow.h"
#include "schedule/scout.h"
#include "schedule/synthesis.h"

/* Arcs, senders and messages looked at: about 25 ms. */
#define SEARCH_WORK 3000000
/* Routers whose glow is raised in the time of one such look. */
#define GLOWS_PER_WORK 8
/* Senders compared for one message. A switch offers hundreds, which are all alike. */
#define OFFERS_MAX 8
#define NONE UINT32_MAX
#define WORD_BITS 64
#define SET_WORDS (PLAN_ALLGATHER_MAX / WORD_BITS)

struct origins {
	uint64_t words[SET_WORDS];
};

struct member {
	struct origins held;	 /* when the step began */
	struct origins promised; /* those, and what is on its way */
	uint32_t missing;
	uint32_t sends_left, receives_left;
	uint32_t last_arrival; /* of this step: an index into the plan's transfers */
};

struct attempt {
	const struct fabric *fabric;
	struct scout scout;
	struct glow glow;
	struct random random;
	struct member *members;
	struct origins *at_router; /* promised to any of its processors */
	uint64_t *queue;	   /* urgency in the high half, and a processor in the low */
	uint32_t *earlier; /* by transfer: the one before it to the same receiver in its step */
	uint32_t words;
	uint32_t step;
	bool in_turns; /* each takes one message at a time, and not all that it can */
	struct plan plan;
};

/* Where a receiver looks, in arcs from its router. */
static const struct pass {
	uint32_t nearest, farthest;
	bool new_to_router;
} passes[] = {
	/* Links are scarcer than ports, so they first carry what no one behind them has. */
	{1, 1, true},
	{0, 0, false},
	{1, UINT32_MAX, true},
	{1, UINT32_MAX, false},
};

static void origins_add(struct origins *set, uint32_t origin)
{
	set->words[origin / WORD_BITS] |= UINT64_C(1) << origin % WORD_BITS;
}

static bool origins_have(const struct origins *set, uint32_t origin)
{
	return set->words[origin / WORD_BITS] >> origin % WORD_BITS & 1;
}

static uint32_t count_news(const struct attempt *attempt, const struct origins *held,
			   const struct origins *known)
{
	uint32_t count = 0;

	for (uint32_t word = 0; word < attempt->words; word++)
		count += __builtin_popcountll(held->words[word] & ~known->words[word]);
	return count;
}

static uint32_t rarest_news(struct attempt *attempt, const struct origins *held,
			    const struct origins *known, uint32_t to)
{
	uint32_t router = to / attempt->fabric->fat;
	uint32_t shuffle = random_below(&attempt->random, PLAN_ALLGATHER_MAX);
	uint64_t best_rank = UINT64_MAX;
	uint32_t best = 0;

	for (uint32_t word = 0; word < attempt->words; word++) {
		for (uint64_t bits = held->words[word] & ~known->words[word]; bits != 0;
		     bits &= bits - 1) {
			uint32_t origin = word * WORD_BITS + __builtin_ctzll(bits);
			uint64_t rank = (uint64_t)glow_level(&attempt->glow, origin, router) << 32 |
					(origin ^ shuffle);

			attempt->scout.work++;
			if (rank < best_rank) {
				best_rank = rank;
				best = origin;
			}
		}
	}
	return best;
}

/*
 * Among the scout's last ring, the sender with the most ports left. Of those, the one with the
 * least to offer, since another could take that little away. NONE if none has any.
 */
static uint32_t choose_sender(struct attempt *attempt, const struct origins *known)
{
	const struct fabric *fabric = attempt->fabric;
	struct scout *scout = &attempt->scout;
	bool ports_are_scarce = fabric->ports < fabric->degree_max + fabric->fat - 1;
	uint32_t best = NONE;
	uint32_t best_rank = 0;
	uint32_t offers = 0;

	for (uint32_t i = scout->ring_start; i < scout->found_count && offers < OFFERS_MAX; i++) {
		uint32_t router = scout->found[i];

		for (uint32_t seat = 0; router < fabric->routers && seat < fabric->fat; seat++) {
			const struct member *sender =
				&attempt->members[router * fabric->fat + seat];
			uint32_t news = sender->sends_left > 0
						? count_news(attempt, &sender->held, known)
						: 0;
			uint32_t rank =
				(ports_are_scarce ? sender->sends_left : 1) * fabric->processors -
				news;

			scout->work += attempt->words;
			offers += news > 0;
			if (news > 0 && rank > best_rank) {
				best_rank = rank;
				best = router * fabric->fat + seat;
			}
		}
	}
	return best;
}

static void promise(struct attempt *attempt, uint32_t processor, uint32_t origin)
{
	origins_add(&attempt->members[processor].promised, origin);
	origins_add(&attempt->at_router[processor / attempt->fabric->fat], origin);
	attempt->members[processor].missing--;
	glow_add_copy(&attempt->glow, origin, processor / attempt->fabric->fat);
	attempt->scout.work += attempt->fabric->routers / GLOWS_PER_WORK;
}

static void add_transfer(struct attempt *attempt, uint32_t from, uint32_t to, uint32_t origin)
{
	const struct fabric *fabric = attempt->fabric;
	struct plan_transfer transfer = {
		.step = attempt->step,
		.from = from,
		.to = to,
		.origin = origin,
		.target = PLAN_EVERYONE,
	};
	uint32_t arcs[FABRIC_VERTICES_MAX];
	size_t length = scout_claim(&attempt->scout, from / fabric->fat, arcs);

	attempt->earlier[attempt->plan.transfer_count] = attempt->members[to].last_arrival;
	attempt->members[to].last_arrival = attempt->plan.transfer_count;
	fabric_add_transfer(fabric, &attempt->plan, transfer, arcs, length);
	attempt->members[from].sends_left--;
	attempt->members[to].receives_left--;
}

/* A processor of the scout's last ring that can still send the message, or NONE. */
static uint32_t find_holder(struct attempt *attempt, uint32_t origin)
{
	const struct fabric *fabric = attempt->fabric;
	struct scout *scout = &attempt->scout;

	for (uint32_t i = scout->ring_start; i < scout->found_count; i++) {
		uint32_t first = scout->found[i] * fabric->fat;

		for (uint32_t at = first; at < MIN(first + fabric->fat, fabric->processors); at++) {
			scout->work++;
			if (attempt->members[at].sends_left > 0 &&
			    origins_have(&attempt->members[at].held, origin))
				return at;
		}
	}
	return NONE;
}

/* Has an idle sender take over a message of this step from one that has another to give. */
static bool take_over(struct attempt *attempt, uint32_t to, const struct origins *known)
{
	for (uint32_t i = attempt->members[to].last_arrival; i != NONE; i = attempt->earlier[i]) {
		struct plan_transfer *transfer = &attempt->plan.transfers[i];
		const struct origins *held = &attempt->members[transfer->from].held;
		uint32_t origin = transfer->origin;
		uint32_t from =
			count_news(attempt, held, known) > 0 ? find_holder(attempt, origin) : NONE;

		attempt->scout.work += attempt->words;
		if (from != NONE) {
			transfer->origin = rarest_news(attempt, held, known, to);
			promise(attempt, to, transfer->origin);
			add_transfer(attempt, from, to, origin);
			return true;
		}
	}
	return false;
}

static bool receive_from_ring(struct attempt *attempt, uint32_t to, const struct origins *known)
{
	uint32_t from = choose_sender(attempt, known);

	if (from == NONE)
		return take_over(attempt, to, known);

	uint32_t origin = rarest_news(attempt, &attempt->members[from].held, known, to);

	promise(attempt, to, origin);
	add_transfer(attempt, from, to, origin);
	return true;
}

static bool receive_one(struct attempt *attempt, const struct pass *pass, uint32_t to)
{
	const struct member *receiver = &attempt->members[to];
	uint32_t router = to / attempt->fabric->fat;
	const struct origins *known =
		pass->new_to_router ? &attempt->at_router[router] : &receiver->promised;

	if (receiver->receives_left == 0 || receiver->missing == 0)
		return false;
	scout_start(&attempt->scout, router);
	for (uint32_t distance = 0;; distance++) {
		if (distance >= pass->nearest && receive_from_ring(attempt, to, known))
			return true;
		if (distance == pass->farthest || !scout_widen(&attempt->scout))
			return false;
	}
}

static void run_pass(struct attempt *attempt, const struct pass *pass, uint32_t count)
{
	uint32_t hopeful[PLAN_ALLGATHER_MAX];

	for (uint32_t i = 0; i < count; i++)
		hopeful[i] = (uint32_t)attempt->queue[i];
	while (count > 0) {
		uint32_t kept = 0;

		for (uint32_t i = 0; i < count; i++) {
			bool served = receive_one(attempt, pass, hopeful[i]);

			while (served && !attempt->in_turns)
				served = receive_one(attempt, pass, hopeful[i]);
			if (served)
				hopeful[kept++] = hopeful[i];
		}
		count = kept;
	}
}

static int compare_descending(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left;
	uint64_t b = *(const uint64_t *)right;

	return (a < b) - (a > b);
}

/* Queues those that miss something, by the steps that they still need. Returns how many. */
static uint32_t begin_step(struct attempt *attempt)
{
	const struct fabric *fabric = attempt->fabric;
	uint32_t count = 0;

	scout_next_step(&attempt->scout);
	for (uint32_t processor = 0; processor < fabric->processors; processor++) {
		struct member *member = &attempt->members[processor];
		uint32_t links = fabric_degree(fabric, processor / fabric->fat);
		uint32_t intake = CLAMP(links, 1, fabric->ports);
		uint64_t urgency = (member->missing << 16) / intake +
				   random_below(&attempt->random, (1 << 16) / intake);

		member->held = member->promised;
		member->last_arrival = NONE;
		member->sends_left = member->receives_left = fabric->ports;
		if (member->missing > 0)
			attempt->queue[count++] = urgency << 32 | processor;
	}
	qsort(attempt->queue, count, sizeof(*attempt->queue), compare_descending);
	return count;
}

static void run_attempt(struct attempt *attempt)
{
	const struct fabric *fabric = attempt->fabric;
	uint32_t count;

	attempt->glow = glow_make(fabric, 1 + random_below(&attempt->random, GLOW_EIGHTHS - 1));
	memset(attempt->at_router, 0, fabric->routers * sizeof(*attempt->at_router));
	for (uint32_t processor = 0; processor < fabric->processors; processor++) {
		attempt->members[processor] = (struct member){.missing = fabric->processors};
		promise(attempt, processor, processor);
	}
	for (attempt->step = 0; (count = begin_step(attempt)) > 0; attempt->step++)
		for (size_t i = 0; i < ARRAY_SIZE(passes); i++)
			run_pass(attempt, &passes[i], count);
	glow_release(&attempt->glow);
}

void synthesize_allgather(const struct fabric *fabric, uint32_t bound, struct plan *plan)
{
	struct attempt attempt = {
		.fabric = fabric,
		.scout = scout_make(fabric),
		.random = random_seeded(SEARCH_SEED),
		.members = NEW_ARRAY(struct member, fabric->processors),
		.at_router = NEW_ARRAY(struct origins, fabric->routers),
		.queue = NEW_ARRAY(uint64_t, fabric->processors),
		.earlier = NEW_ARRAY(uint32_t, (size_t)fabric->processors * fabric->processors),
		.words = howmany(fabric->processors, WORD_BITS),
	};

	synthesize_ladder(fabric, plan);
	if (plan->step_count == 0)
		synthesize_carousel(fabric, plan);
	while (plan->step_count != bound && attempt.scout.work < SEARCH_WORK) {
		attempt.in_turns = !attempt.in_turns;
		run_attempt(&attempt);
		if (plan->step_count == 0 || attempt.plan.step_count < plan->step_count) {
			struct plan worse = *plan;

			*plan = attempt.plan;
			attempt.plan = worse;
		}
		plan_release(&attempt.plan);
	}
	scout_release(&attempt.scout);
	free(attempt.members);
	free(attempt.at_router);
	free(attempt.queue);
	free(attempt.earlier);
}
