/* First fit, the longest paths first. A word's worth of steps is tried at once. */
#include <string.h>

#include "base/memory.h"
#include "schedule/packing.h"

#define PAGE_STEPS 64

struct ledger {
	struct packing *packing;
	uint64_t *full; /* by page and resource: a bit for each step */
	uint8_t *loads; /* by step and set of ports */
	size_t page_count, full_capacity, load_capacity;
};

static void open_page(struct ledger *ledger, size_t page)
{
	size_t words = ledger->packing->resource_count;
	size_t loads = PAGE_STEPS * (words - ledger->packing->fabric->arc_count);

	for (; ledger->page_count <= page; ledger->page_count++) {
		RESERVE(ledger->full, ledger->full_capacity, (ledger->page_count + 1) * words);
		RESERVE(ledger->loads, ledger->load_capacity, (ledger->page_count + 1) * loads);
		memset(&ledger->full[ledger->page_count * words], 0, words * sizeof(uint64_t));
		memset(&ledger->loads[ledger->page_count * loads], 0, loads);
	}
}

static void book(struct ledger *ledger, uint32_t message)
{
	struct packing *packing = ledger->packing;
	uint32_t arcs = packing->fabric->arc_count;
	size_t step = packing->steps[message];

	open_page(ledger, step / PAGE_STEPS);
	packing->step_count = MAX(packing->step_count, step + 1);

	uint64_t *full = &ledger->full[step / PAGE_STEPS * packing->resource_count];
	uint8_t *loads = &ledger->loads[step * (packing->resource_count - arcs)];

	for (uint32_t use = packing->first_use[message]; use < packing->first_use[message + 1];
	     use++) {
		uint32_t resource = packing->uses[use];

		if (resource < arcs || ++loads[resource - arcs] == packing->fabric->ports)
			full[resource] |= UINT64_C(1) << step % PAGE_STEPS;
	}
}

/* Sets the steps in which each joint can be reached, and returns whether the last one can. */
static bool reach_joints(const struct lattice *lattice, const uint64_t *full, uint64_t *reached)
{
	uint32_t known = 0;    /* joints up to this one have a value */
	uint32_t farthest = 0; /* and this is the last that is reached */

	reached[0] = UINT64_MAX;
	for (uint32_t i = 0; i < lattice->strut_count && lattice->struts[i].tail <= farthest; i++) {
		const struct strut *strut = &lattice->struts[i];
		uint64_t steps = reached[strut->tail] & ~full[strut->resource];

		if (strut->head > known)
			reached[++known] = 0;
		reached[strut->head] |= steps;
		if (steps != 0)
			farthest = MAX(farthest, strut->head);
	}
	return farthest == lattice->joint_count - 1;
}

static void fit(struct ledger *ledger, uint32_t message)
{
	struct packing *packing = ledger->packing;
	const struct lattice *lattice = packing_lattice(packing, message);
	uint64_t reached[FABRIC_VERTICES_MAX + 2];
	const uint64_t *full;
	size_t page = 0;

	do {
		open_page(ledger, page);
		full = &ledger->full[page++ * packing->resource_count];
	} while (!reach_joints(lattice, full, reached));

	uint32_t joint = lattice->joint_count - 1;
	uint32_t bit = __builtin_ctzll(reached[joint]);
	uint32_t use = packing->first_use[message + 1];

	for (uint32_t i = lattice->strut_count; i-- > 0;) {
		const struct strut *strut = &lattice->struts[i];

		if (strut->head == joint &&
		    (reached[strut->tail] & ~full[strut->resource]) >> bit & 1) {
			packing->uses[--use] = strut->resource;
			joint = strut->tail;
		}
	}
	packing->steps[message] = (page - 1) * PAGE_STEPS + bit;
	book(ledger, message);
}

/* Messages that go equally far round the tour come together, as they tend to fit end to end. */
static uint32_t nth_message(const struct fabric *fabric, uint32_t index)
{
	uint32_t place = index % fabric->processors;
	uint32_t shift = index / fabric->processors;
	uint32_t seat = (place + shift) % fabric->fat;
	uint32_t router = place / fabric->fat + shift / fabric->fat;

	return fabric_visit(fabric, place) * fabric->processors +
	       fabric_visit(fabric, router * fabric->fat + seat);
}

void packing_fit(struct packing *packing)
{
	struct ledger ledger = {.packing = packing};
	uint32_t *order = NEW_ARRAY(uint32_t, packing->message_count);
	uint32_t longest = 0;
	uint32_t count = 0;

	/* The first P are from each processor to itself. */
	for (uint32_t i = packing->fabric->processors; i < packing->message_count; i++) {
		uint32_t message = nth_message(packing->fabric, i);

		if (packing->steps[message] != UNPLACED) {
			book(&ledger, message);
			continue;
		}
		order[count++] = message;
		longest = MAX(longest, packing_use_count(packing, message));
	}
	for (uint32_t uses = longest; uses > 0; uses--)
		for (uint32_t i = 0; i < count; i++)
			if (packing_use_count(packing, order[i]) == uses)
				fit(&ledger, order[i]);
	free(order);
	free(ledger.full);
	free(ledger.loads);
}
