/*
 * The listening sockets of a pipeline's tunnels. They are opened apart from the lcores that serve
 * them, so that a reload knows that it has them all before it changes anything.
 */
#pragma once

#include "pipeline/pipeline.h"

struct entrances {
	const struct pipeline *pipeline;
	size_t count;
	int fds[]; /* one for each tunnel */
};

/* Shares the sockets of `before`, which may be NULL, where an address is the same. */
struct entrances *entrances_open(const struct pipeline *pipeline, const struct entrances *before,
				 struct error *error);
void entrances_close(struct entrances *entrances);
