/* The shape of a lab: nodes n1 to nN, each with a cable to every one of the switches s1 to sR. */
#pragma once

#include "base/error.h"

/* Every node knows every other, so memory grows with the square of this. */
#define LAB_PORTS_MAX 2048

struct topology {
	size_t nodes;
	unsigned int rails;
};

bool topology_parse(struct topology *topology, const char *text, struct error *error);
/* Indices are from 0. */
bool topology_find_node(const struct topology *topology, const char *name, size_t *node,
			struct error *error);
/* The cable between a node and a switch, named in either order. */
bool topology_find_cable(const struct topology *topology, const char *a, const char *b,
			 size_t *node, unsigned int *rail, struct error *error);
