/* Topologies as users name them. doc/topologies.md has the shapes and the file formats. */
#pragma once

#include "topology/topology.h"

#define TOPOLOGY_SHAPES "switch:N[xRAILS], ring:N, mesh:WxH, torus:WxH, spidergon:N, fattree:LxSxH"

/*
 * One of TOPOLOGY_SHAPES. Node i is named
 * n(i+1). On a mesh or torus it is at (i % W, i / W); on a Spidergon its cables lead to i+1, i-1
 * and i+N/2. Returns NULL with an error.
 */
struct topology *topology_generate(const char *shape, struct error *error);
/* Whether the text is meant as one of those shapes rather than as a file's name. */
bool topology_is_shape(const char *text);

/* The text of a file: either format of ibnetdiscover, or one segment a line. */
struct topology *topology_import(const char *text, const char *file_name, struct error *error);

/* A shape, or the path of a file. */
struct topology *topology_load(const char *shape_or_path, struct error *error);
