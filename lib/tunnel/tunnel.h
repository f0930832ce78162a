/*
 * Tunnels and services: each TCP connection of a program on this host becomes one stream.
 * doc/tunnels.md has the protocol. Each owner lcore has its own `tunnels`, and serves the host's
 * sockets from its reactor, without blocking.
 */
#pragma once

#include "base/reactor.h"
#include "pipeline/pipeline.h"
#include "stream/stream.h"

struct tunnels;

/* Listens for this lcore's share of the pipeline's tunnels, and offers all of its services. */
struct tunnels *tunnels_new(struct net *net, struct streams *streams, struct reactor *reactor,
			    const struct pipeline *pipeline, struct error *error);
/* Resets every connection. Call it before the streams are freed. */
void tunnels_free(struct tunnels *tunnels);
