/*
 * Takes the last step away, and finds its messages other places. Each goes where it evicts the
 * least weight, and the evicted follow in turn. A message starts as heavy as its path is long, and
 * gains weight each time it has to evict, so that the awkward ones end up being left alone.
 */
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "schedule/packing.h"
#include "schedule/synthesis.h"

/* Struts priced, a block of steps at a time: about 25 ms. Larger jobs get more, in proportion. */
#define SEARCH_WORK 8000000
#define WORK_PER_MESSAGE 700
/* What a move costs beside its pricing, in the same unit. */
#define MOVE_WORK 60
/* 32 MB of cells. Past that, the search could move too few messages to matter. */
#define CELLS_MAX (1 << 19)
/* So that the price of the longest path fits in 16 bits. */
#define WEIGHT_MAX 120
#define BLOCK_STEPS 8
#define NOBODY 0 /* processor 0 sends nothing to itself */

typedef uint16_t block __attribute__((vector_size(BLOCK_STEPS * sizeof(uint16_t))));

/* One resource in a block of steps. While it is full, the message that filled it is its owner. */
struct cell {
	block owner, weight;
	uint8_t load[BLOCK_STEPS];
};

/* The cheapest way to a joint in each step of a block. */
struct quote {
	block price;
	block owner; /* of the last resource: one who is in the way for long is paid for once */
	block strut;
};

struct squeeze {
	struct packing trial;
	struct cell *cells;
	struct quote *quotes;
	uint8_t *weights;
	uint32_t *homeless; /* a stack */
	uint32_t homeless_count;
	struct random random;
	uint64_t work;
};

static struct cell *cells_of(const struct squeeze *squeeze, uint32_t step)
{
	return &squeeze->cells[(size_t)(step / BLOCK_STEPS) * squeeze->trial.resource_count];
}

/* Its step stays noted, so that it does not go straight back. */
static void evict(struct squeeze *squeeze, uint32_t message)
{
	const struct packing *trial = &squeeze->trial;
	struct cell *cells = cells_of(squeeze, trial->steps[message]);
	uint32_t lane = trial->steps[message] % BLOCK_STEPS;

	for (uint32_t use = trial->first_use[message]; use < trial->first_use[message + 1]; use++) {
		struct cell *cell = &cells[trial->uses[use]];

		cell->load[lane]--;
		cell->owner[lane] = NOBODY;
		cell->weight[lane] = 0;
	}
	squeeze->homeless[squeeze->homeless_count++] = message;
}

static void settle(struct squeeze *squeeze, uint32_t message)
{
	const struct packing *trial = &squeeze->trial;
	struct cell *cells = cells_of(squeeze, trial->steps[message]);
	uint32_t lane = trial->steps[message] % BLOCK_STEPS;

	for (uint32_t use = trial->first_use[message]; use < trial->first_use[message + 1]; use++) {
		struct cell *cell = &cells[trial->uses[use]];

		if (cell->owner[lane] != NOBODY)
			evict(squeeze, cell->owner[lane]);
		if (++cell->load[lane] == packing_capacity(trial, trial->uses[use])) {
			cell->owner[lane] = message;
			cell->weight[lane] = squeeze->weights[message];
		}
	}
}

static block price_block(const struct lattice *lattice, const struct cell *cells,
			 struct quote *quotes)
{
	uint32_t known = 0;
	block index = {0};

	for (uint32_t i = 0; i < lattice->strut_count; i++, index += 1) {
		const struct strut *strut = &lattice->struts[i];
		const struct cell *cell = &cells[strut->resource];
		const struct quote *tail = &quotes[strut->tail];
		struct quote *head = &quotes[strut->head];
		block price = tail->price + (cell->weight & (block)(cell->owner != tail->owner));

		if (strut->head > known) {
			*head = (struct quote){price, cell->owner, index};
			known++;
			continue;
		}

		block better = (block)(price < head->price);

		head->price ^= (head->price ^ price) & better;
		head->owner ^= (head->owner ^ cell->owner) & better;
		head->strut ^= (head->strut ^ index) & better;
	}
	return quotes[known].price;
}

/* Starts at a random step, so that ties fall anywhere. */
static uint32_t cheapest_step(struct squeeze *squeeze, const struct lattice *lattice,
			      uint32_t barred, uint32_t *best_price)
{
	uint32_t step_count = squeeze->trial.step_count;
	uint32_t blocks = howmany(step_count, BLOCK_STEPS);
	uint32_t start = random_below(&squeeze->random, (uint64_t)blocks * BLOCK_STEPS);
	uint32_t best = 0;

	*best_price = UINT32_MAX;
	for (uint32_t i = 0; i < blocks && *best_price != 0; i++) {
		uint32_t first = (start / BLOCK_STEPS + i) % blocks * BLOCK_STEPS;
		block prices = price_block(lattice, cells_of(squeeze, first), squeeze->quotes);

		for (uint32_t j = 0; j < BLOCK_STEPS; j++) {
			uint32_t lane = (start + j) % BLOCK_STEPS;

			if (prices[lane] < *best_price && first + lane < step_count &&
			    first + lane != barred) {
				*best_price = prices[lane];
				best = first + lane;
			}
		}
		squeeze->work += lattice->strut_count + BLOCK_STEPS / 2;
	}
	return best;
}

static void rehouse(struct squeeze *squeeze, uint32_t message)
{
	struct packing *trial = &squeeze->trial;
	const struct lattice *lattice = packing_lattice(trial, message);
	uint32_t price;
	uint32_t step = cheapest_step(squeeze, lattice, trial->steps[message], &price);
	uint32_t use = trial->first_use[message + 1];

	price_block(lattice, cells_of(squeeze, step), squeeze->quotes);
	for (uint32_t joint = lattice->joint_count - 1; joint != 0;) {
		const struct strut *strut =
			&lattice->struts[squeeze->quotes[joint].strut[step % BLOCK_STEPS]];

		trial->uses[--use] = strut->resource;
		joint = strut->tail;
	}
	if (price > 0 && squeeze->weights[message] < WEIGHT_MAX)
		squeeze->weights[message]++;
	trial->steps[message] = step;
	settle(squeeze, message);
	squeeze->work += MOVE_WORK + 4 * lattice->strut_count;
}

static void copy_places(struct packing *to, const struct packing *from)
{
	to->step_count = from->step_count;
	memcpy(to->steps, from->steps, from->message_count * sizeof(*from->steps));
	memcpy(to->uses, from->uses, from->first_use[from->message_count] * sizeof(*from->uses));
}

static bool drop_last_step(struct squeeze *squeeze, uint64_t work_max)
{
	struct packing *trial = &squeeze->trial;

	trial->step_count--;
	for (uint32_t message = 0; message < trial->message_count; message++)
		if (trial->steps[message] == trial->step_count)
			evict(squeeze, message);
	squeeze->work += trial->message_count;
	while (squeeze->homeless_count > 0 && squeeze->work < work_max)
		rehouse(squeeze, squeeze->homeless[--squeeze->homeless_count]);
	return squeeze->homeless_count == 0;
}

void packing_squeeze(struct packing *packing, uint32_t bound)
{
	size_t cell_count =
		(size_t)howmany(packing->step_count, BLOCK_STEPS) * packing->resource_count;
	uint64_t work_max = MAX(SEARCH_WORK, (uint64_t)WORK_PER_MESSAGE * packing->message_count);

	if (packing->step_count == bound || cell_count > CELLS_MAX)
		return;

	struct squeeze squeeze = {
		.trial = packing_make(packing->fabric),
		.cells = NEW_ARRAY(struct cell, cell_count),
		.quotes = NEW_ARRAY(struct quote, packing->fabric->vertices + 2),
		.weights = NEW_ARRAY(uint8_t, packing->message_count),
		.homeless = NEW_ARRAY(uint32_t, packing->message_count),
		.random = random_seeded(SEARCH_SEED),
	};

	copy_places(&squeeze.trial, packing);
	for (uint32_t message = 0; message < packing->message_count; message++) {
		squeeze.weights[message] = MIN(packing_use_count(packing, message), WEIGHT_MAX);
		if (packing->steps[message] != UNPLACED)
			settle(&squeeze, message);
	}
	while (packing->step_count > bound && drop_last_step(&squeeze, work_max))
		copy_places(packing, &squeeze.trial);
	packing_release(&squeeze.trial);
	free(squeeze.cells);
	free(squeeze.quotes);
	free(squeeze.weights);
	free(squeeze.homeless);
}
