/*
 * Tunnels and services: each TCP connection of a program on this host becomes one stream.
 * doc/tunnels.md has the protocol. Each lcore has its own `tunnels`, and serves the host's
 * sockets from its reactor, without blocking.
 */
#pragma once

#include "base/reactor.h"
#include "pipeline/pipeline.h"
#include "stream/stream.h"
#include "tunnel/entrances.h"

struct tunnels;

struct tunnels *tunnels_new(struct net *net, struct streams *streams, struct reactor *reactor);
/*
 * Serves this lcore's share of the entrances, and offers all of their pipeline's services, in place
 * of those before. Connections that are open go on. `entrances` lasts until the next call.
 */
void tunnels_update(struct tunnels *tunnels, const struct entrances *entrances);
/* Resets every connection. Call it before the streams are freed. */
void tunnels_free(struct tunnels *tunnels);
