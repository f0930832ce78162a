/* What the readers of files share. Each is given the lines in turn, and may write to them. */
#pragma once

#include "topology/topology.h"

/* InfiniBand numbers a node's ports in one byte. */
#define TOPOLOGY_PORTS_MAX 255
/* Sixteen ports on each of NODES_MAX nodes. */
#define TOPOLOGY_ENDS_MAX (16 * NODES_MAX)

/* Finds or adds a node that is about to get a port, checking its name and the limits. */
bool import_node(struct topology *topology, const char *name, uint32_t *node, struct error *error);

bool import_segment_line(struct topology *topology, char *line, struct error *error);

bool import_is_infiniband(const char *line);
/* `current` is the node whose ports are being listed, and starts as TOPOLOGY_NONE. */
bool import_infiniband_line(struct topology *topology, uint32_t *current, const char *line,
			    struct error *error);
