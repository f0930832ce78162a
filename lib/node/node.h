/*
 * A node: every layer, built from a pipeline on loops and ports that it is given. node/daemon.h
 * runs one on threads, and node/simulated.h in simulated time.
 *
 * These structs don't change while the node runs, so any thread may read them. What an lcore points
 * to may be used on that lcore alone: commands run on the control loop, and go there with
 * node_call() or node_visit().
 */
#pragma once

#include "base/reactor.h"
#include "net/neighbour.h"
#include "net/net.h"
#include "pipeline/pipeline.h"
#include "seal/secret.h"

/* What a node runs on. All of it outlives the node. */
struct node_setup {
	const struct pipeline *pipeline;
	struct secret key;
	const struct secret *second_key; /* or NULL; only node_new() reads it */
	struct pools *pools;
	struct port *ports[PORTS_MAX];	      /* one for each of the pipeline's */
	struct loop *loops[LCORES_MAX];	      /* likewise for its lcores */
	struct reactor *reactors[LCORES_MAX]; /* NULL in simulated time, which has no tunnels */
	struct loop *control;
	struct disks *disks;
	bool simulated;
	bool skip_sync; /* the inbox is thrown away */
	/* Runs the tasks that wait on the stopped loops, until there are none. */
	void (*drain)(void *context);
	void *context;
};

struct lcore {
	struct node *node;
	unsigned int index;
	struct loop *loop;
	struct reactor *reactor; /* NULL in simulated time */
	struct net *net;
	struct neighbours *adjacent;   /* the nodes that answer our hellos */
	struct neighbours *neighbours; /* those, and all that routes reach */
	struct maps *maps;
	struct tcp *tcp;
	struct streams *adjacent_streams;
	struct forwarder *forwarder;
	struct routes *routes;
	struct streams *streams;
	struct transfers *transfers;
	struct collectives *collectives;
	struct perf_responder *perf;
	struct programs *programs;
	struct tunnels *tunnels;	 /* NULL in simulated time too */
	struct rping_server **listeners; /* one for each [iwarp]; NULL where another lcore has it */
};

struct node {
	const char *name;
	/* A reload replaces it, so keep no pointer into any but the first beyond the current task.
	 */
	const struct pipeline *_Atomic pipeline;
	struct loop *control;
	bool simulated; /* times must be labelled so */
	struct pools *pools;
	struct disks *disks;
	struct port *ports[PORTS_MAX];
	unsigned int port_count;
	struct lcore *lcores;
	unsigned int lcore_count;
	struct stack *stack;
	struct program_directory *programs;
	_Atomic uint64_t group_bytes; /* see struct collectives_setup */
	struct trial *trial;	      /* belongs to the control loop */
	unsigned int captures;	      /* that are running; so does this */
	struct hellos *hellos;	      /* these three belong to lcore 0 */
	struct discovery *discovery;
	struct roster *roster;
	struct static_tree **trees; /* each on an lcore that forwards */
	size_t tree_count;
	struct entrances *entrances; /* these two are NULL in simulated time */
	struct reloader *reloader;
};

/* Call both while none of the loops runs. Only a node that has stopped may be freed. */
struct node *node_new(const struct node_setup *setup, struct error *error);
void node_free(struct node *node);

/* ---- On the control loop ---- */

/* Fails all transfers with `cause`, and calls `done` when nothing is left on lcores or disks. */
void node_stop(struct node *node, const char *cause, void (*done)(void *context), void *context);

typedef void lcore_work_fn(struct lcore *lcore, void *context);

/* Runs `work` on an lcore, and then `done`, which may be NULL, on the control loop. */
void node_call(struct lcore *lcore, lcore_work_fn *work, void (*done)(void *context),
	       void *context);
/* Likewise on every lcore, one after the other. */
void node_visit(struct node *node, lcore_work_fn *work, void (*done)(void *context), void *context);
/* The owner for a new job: each that has its stage, in turn. */
struct lcore *node_next_owner(struct node *node, enum lcore_stage stage);
/* The owner of the group of this name. Any thread may ask. */
struct lcore *node_group_owner(struct node *node, const char *name);

/* For whoever opens the ports of a pipeline. */
struct port_config node_port_config(const struct pipeline *pipeline, size_t index,
				    struct pools *pools);
/* Frees pools after their node and ports. Returns the number of mbufs that did not come back. */
size_t node_free_pools(struct pools *pools);
