/* The regular shapes. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "topology/import.h"
#include "topology/load.h"

#define SIZES_MAX 3

struct shape {
	const char *name;
	const char *form;
	const char *sizes[SIZES_MAX]; /* what each number counts */
	size_t required;	      /* the others are 1 unless given */
	bool (*build)(struct topology *topology, const uint64_t *sizes, struct error *error);
};

static bool add_nodes(struct topology *topology, uint64_t count, uint64_t ends, struct error *error)
{
	char name[NODE_NAME_SIZE];

	if (count > NODES_MAX || ends > TOPOLOGY_ENDS_MAX)
		return error_set(error, "a topology has at most %d nodes and %d ports", NODES_MAX,
				 TOPOLOGY_ENDS_MAX);
	for (unsigned int i = 1; i <= count; i++) {
		snprintf(name, sizeof(name), "n%u", i);
		topology_add_node(topology, name);
	}
	return true;
}

static bool build_switch(struct topology *topology, const uint64_t *sizes, struct error *error)
{
	if (sizes[1] > PORTS_MAX)
		return error_set(error, "a node has at most %d rails", PORTS_MAX);
	if (!add_nodes(topology, sizes[0], sizes[0] * sizes[1], error))
		return false;
	for (uint32_t rail = 0; rail < sizes[1]; rail++) {
		topology_add_segment(topology);
		for (uint32_t node = 0; node < sizes[0]; node++)
			topology_attach(topology, rail, node, TOPOLOGY_NONE, 0);
	}
	return true;
}

static bool build_grid(struct topology *topology, uint32_t width, uint32_t height, bool wraps,
		       struct error *error)
{
	uint32_t count = width * height;

	if (!add_nodes(topology, count, UINT64_C(4) * count, error))
		return false;
	for (uint32_t node = 0; node < count; node++) {
		uint32_t x = node % width;

		if (x + 1 < width || (wraps && width > 1))
			topology_add_cable(topology, node, node - x + (x + 1) % width);
		if (node + width < count || (wraps && height > 1))
			topology_add_cable(topology, node, (node + width) % count);
	}
	return true;
}

static bool build_mesh(struct topology *topology, const uint64_t *sizes, struct error *error)
{
	return build_grid(topology, sizes[0], sizes[1], false, error);
}

/* A ring is a torus of one row. */
static bool build_torus(struct topology *topology, const uint64_t *sizes, struct error *error)
{
	return build_grid(topology, sizes[0], sizes[1], true, error);
}

static bool build_spidergon(struct topology *topology, const uint64_t *sizes, struct error *error)
{
	if (sizes[0] < 4 || sizes[0] % 2 != 0)
		return error_set(error, "a Spidergon has an even number of nodes, from 4");
	if (!build_torus(topology, sizes, error))
		return false;
	for (uint32_t node = 0; node < sizes[0] / 2; node++)
		topology_add_cable(topology, node, node + sizes[0] / 2);
	return true;
}

/* The hosts come first, then the leaves, then the spines. */
static bool build_fat_tree(struct topology *topology, const uint64_t *sizes, struct error *error)
{
	uint32_t leaves = sizes[0];
	uint32_t spines = sizes[1];
	uint32_t hosts = leaves * sizes[2];

	if (MAX(leaves, spines + sizes[2]) > TOPOLOGY_PORTS_MAX)
		return error_set(error, "a switch has at most %d ports", TOPOLOGY_PORTS_MAX);
	if (!add_nodes(topology, hosts + leaves + spines, 2 * (hosts + sizes[0] * spines), error))
		return false;
	for (uint32_t host = 0; host < hosts; host++)
		topology_add_cable(topology, host, hosts + host / sizes[2]);
	for (uint32_t leaf = 0; leaf < leaves; leaf++)
		for (uint32_t spine = 0; spine < spines; spine++)
			topology_add_cable(topology, hosts + leaf, hosts + leaves + spine);
	return true;
}

static const struct shape shapes[] = {
	{"switch", "N or switch:NxRAILS", {"nodes", "rails"}, 1, build_switch},
	{"ring", "N", {"nodes"}, 1, build_torus},
	{"mesh", "WxH", {"width", "height"}, 2, build_mesh},
	{"torus", "WxH", {"width", "height"}, 2, build_torus},
	{"spidergon", "N", {"nodes"}, 1, build_spidergon},
	{"fattree", "LxSxH", {"leaves", "spines", "hosts on each leaf"}, 3, build_fat_tree},
};

static const struct shape *find_shape(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		size_t length = strlen(shapes[i].name);

		if (strncasecmp(text, shapes[i].name, length) == 0 && text[length] == ':')
			return &shapes[i];
	}
	return NULL;
}

bool topology_is_shape(const char *text)
{
	return find_shape(text) != NULL;
}

static bool parse_sizes(const struct shape *shape, char *rest, uint64_t *sizes, struct error *error)
{
	size_t count = 0;

	for (; rest != NULL && count < SIZES_MAX && shape->sizes[count] != NULL; count++)
		if (!parse_count(strsep(&rest, "xX"), 1, NODES_MAX, &sizes[count], error))
			return error_prefix(error, "%s", shape->sizes[count]);
	if (rest != NULL || count < shape->required)
		return error_set(error, "the form is %s:%s", shape->name, shape->form);
	return true;
}

struct topology *topology_generate(const char *text, struct error *error)
{
	const struct shape *shape = find_shape(text);

	if (shape == NULL) {
		error_set(error, "\"%s\" is not one of %s", text, TOPOLOGY_SHAPES);
		return NULL;
	}

	struct topology *topology = topology_new();
	uint64_t sizes[SIZES_MAX] = {1, 1, 1};
	char *numbers = string_copy(strchr(text, ':') + 1);
	bool ok = parse_sizes(shape, numbers, sizes, error) && shape->build(topology, sizes, error);

	free(numbers);
	if (ok)
		return topology;
	error_prefix(error, "%s", text);
	topology_free(topology);
	return NULL;
}
