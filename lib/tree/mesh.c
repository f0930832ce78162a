#include "tree/mesh.h"

#include "base/memory.h"
#include "tree/link_set.h"

#define NEIGHBOURS_MAX 4

/* Lists the other nodes that cables lead to, each once, and stops at one too many. */
static size_t list_neighbours(const struct topology *topology, uint32_t node,
			      uint32_t neighbours[NEIGHBOURS_MAX + 1])
{
	const struct topology_ends *ends = &topology->nodes[node].ends;
	size_t count = 0;

	for (size_t i = 0; i < ends->count && count <= NEIGHBOURS_MAX; i++) {
		uint32_t peer = topology_peer(topology, ends->at[i]);
		bool known = peer == node || peer == TOPOLOGY_NONE;

		for (size_t j = 0; j < count; j++)
			known |= neighbours[j] == peer;
		if (!known)
			neighbours[count++] = peer;
	}
	return count;
}

static bool find_corners(const struct topology *topology, uint32_t corners[4])
{
	uint32_t neighbours[NEIGHBOURS_MAX + 1];
	size_t count = 0;

	for (uint32_t node = 0; node < topology->node_count; node++) {
		if (list_neighbours(topology, node, neighbours) != 2)
			continue;
		if (count == 4)
			return false;
		corners[count++] = node;
	}
	return count == 4;
}

/* A node's distances from the two ends of one side give its place. A hop is two links. */
static void place_nodes(const struct topology *topology, const uint32_t corners[4],
			struct mesh *mesh)
{
	struct link_set links = link_set_new(topology);

	link_set_close_rails(&links);

	uint32_t *first = link_set_distances(&links, corners[0]);
	bool opposite = first[corners[1]] > MAX(first[corners[2]], first[corners[3]]);
	uint32_t along = corners[opposite ? 2 : 1];
	uint32_t *second = link_set_distances(&links, along);

	mesh->width = (int)first[along] / 2 + 1;
	mesh->height = (int)topology->node_count / mesh->width;
	for (size_t node = 0; node < topology->node_count; node++) {
		int x = ((int)first[node] - (int)second[node] + (int)first[along]) / 4;

		mesh->places[node] = first[node] != TOPOLOGY_NONE
					     ? (struct mesh_place){x, (int)first[node] / 2 - x}
					     : (struct mesh_place){-1, -1};
	}
	free(first);
	free(second);
	link_set_release(&links);
}

static bool fits(const struct topology *topology, const struct mesh *mesh, uint32_t node,
		 bool *taken)
{
	struct mesh_place at = mesh->places[node];
	uint32_t neighbours[NEIGHBOURS_MAX + 1];
	int count = (int)list_neighbours(topology, node, neighbours);

	if (at.x < 0 || at.x >= mesh->width || at.y < 0 || at.y >= mesh->height ||
	    taken[at.y * mesh->width + at.x])
		return false;
	taken[at.y * mesh->width + at.x] = true;
	for (int i = 0; i < count; i++)
		if (mesh_distance(at, mesh->places[neighbours[i]]) != 1)
			return false;
	return count ==
	       (at.x > 0) + (at.y > 0) + (at.x + 1 < mesh->width) + (at.y + 1 < mesh->height);
}

bool mesh_recognise(const struct topology *topology, struct mesh *mesh)
{
	uint32_t corners[4];

	if (!find_corners(topology, corners))
		return false;

	bool *taken = NEW_ARRAY(bool, topology->node_count);
	bool ok = true;

	mesh->places = NEW_ARRAY(struct mesh_place, topology->node_count);
	place_nodes(topology, corners, mesh);
	for (uint32_t node = 0; ok && node < topology->node_count; node++)
		ok = fits(topology, mesh, node, taken);
	free(taken);
	if (!ok)
		free(mesh->places);
	return ok;
}
