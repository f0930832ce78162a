#include "schedule/packing.h"

#include "base/memory.h"
#include "schedule/synthesis.h"

#define PORT_USES 2 /* of a message: one at each end */

struct packing packing_make(const struct fabric *fabric)
{
	uint32_t count = fabric->processors;
	struct packing packing = {
		.fabric = fabric,
		.message_count = count * count,
		.resource_count = fabric->arc_count + PORT_USES * count,
		.steps = NEW_ARRAY(uint32_t, (size_t)count * count),
		.first_use = NEW_ARRAY(uint32_t, count * count + 1),
		.lattice.struts = NEW_ARRAY(struct strut, fabric->arc_count + PORT_USES),
		.lattice.vertex_at = NEW_ARRAY(uint32_t, fabric->vertices + 1),
		.lattice.joint_at = NEW_ARRAY(uint32_t, fabric->vertices),
	};

	for (uint32_t message = 0; message < packing.message_count; message++) {
		uint32_t from = message / count / fabric->fat;
		uint32_t to = message % count / fabric->fat;

		packing.steps[message] = UNPLACED;
		packing.first_use[message + 1] =
			packing.first_use[message] + fabric_distances(fabric, from)[to] + PORT_USES;
	}
	packing.uses = NEW_ARRAY(uint16_t, packing.first_use[packing.message_count]);
	for (uint32_t message = 0; message < packing.message_count; message++) {
		packing.uses[packing.first_use[message]] = fabric->arc_count + message / count;
		packing.uses[packing.first_use[message + 1] - 1] =
			fabric->arc_count + count + message % count;
	}
	return packing;
}

void packing_release(struct packing *packing)
{
	free(packing->steps);
	free(packing->first_use);
	free(packing->uses);
	free(packing->lattice.struts);
	free(packing->lattice.vertex_at);
	free(packing->lattice.joint_at);
}

static uint32_t joint_for(struct lattice *lattice, uint32_t vertex)
{
	if (lattice->joint_at[vertex] == 0) {
		lattice->joint_at[vertex] = lattice->joint_count;
		lattice->vertex_at[lattice->joint_count++] = vertex;
	}
	return lattice->joint_at[vertex];
}

static void add_strut(struct lattice *lattice, uint32_t tail, uint32_t head, uint32_t resource)
{
	lattice->struts[lattice->strut_count++] = (struct strut){tail, head, resource};
}

const struct lattice *packing_lattice(struct packing *packing, uint32_t message)
{
	const struct fabric *fabric = packing->fabric;
	const uint16_t *left = fabric_distances(fabric, message % fabric->processors / fabric->fat);
	struct lattice *lattice = &packing->lattice;

	lattice->strut_count = 0;
	lattice->joint_count = 1;
	add_strut(lattice, 0, joint_for(lattice, message / fabric->processors / fabric->fat),
		  packing->uses[packing->first_use[message]]);
	for (uint32_t joint = 1; joint < lattice->joint_count; joint++) {
		uint32_t vertex = lattice->vertex_at[joint];

		FOREACH_EXIT(arc, fabric, vertex)
			if (left[fabric->arcs[arc].head] < left[vertex])
				add_strut(lattice, joint,
					  joint_for(lattice, fabric->arcs[arc].head), arc);
		lattice->joint_at[vertex] = 0;
	}
	add_strut(lattice, lattice->joint_count - 1, lattice->joint_count,
		  packing->uses[packing->first_use[message + 1] - 1]);
	lattice->joint_count++;
	return lattice;
}

static void packing_record(const struct packing *packing, struct plan *plan)
{
	const struct fabric *fabric = packing->fabric;
	uint32_t arcs[FABRIC_VERTICES_MAX];

	for (uint32_t message = 0; message < packing->message_count; message++) {
		struct plan_transfer transfer = {.step = packing->steps[message]};
		uint32_t length = packing_use_count(packing, message) - PORT_USES;

		if (transfer.step == UNPLACED)
			continue;
		transfer.from = transfer.origin = message / fabric->processors;
		transfer.to = transfer.target = message % fabric->processors;
		for (uint32_t i = 0; i < length; i++)
			arcs[i] = packing->uses[packing->first_use[message] + 1 + i];
		fabric_add_transfer(fabric, plan, transfer, arcs, length);
	}
}

void synthesize_alltoall(const struct fabric *fabric, uint32_t bound, struct plan *plan)
{
	struct packing packing = packing_make(fabric);

	packing_tile(&packing);
	packing_fit(&packing);
	packing_squeeze(&packing, bound);
	packing_record(&packing, plan);
	packing_release(&packing);
}
