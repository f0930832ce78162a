/*
 * The description of a node, checked, as plain structs. It comes from a file, from flags or both:
 *
 *	pipeline_new(), pipeline_read_file(), pipeline_set_flag()..., pipeline_finish()
 *
 * and never changes after that, so any thread may read it. doc/pipeline.md is the reference.
 */
#pragma once

#include <netinet/in.h>
#include <sched.h>
#include <stdint.h>

#include "base/error.h"
#include "base/limits.h"
#include "pipeline/stages.h"
#include "pipeline/word_list.h"

#define PIPELINE_VERSION 1
#define PIPELINE_PEERS_MAX 64
#define PIPELINE_SECTIONS_MAX 256 /* of each of [iwarp], [service], [tunnel] and [tree] */

/* Addresses are in network order, and 0 when not given. */
struct subnet_address {
	in_addr_t address;
	uint8_t prefix_length;
};

struct socket_address {
	in_addr_t address;
	uint16_t port;
};

struct address_list {
	struct socket_address *addresses; /* a port of 0 means the node's `udp_port` */
	size_t count;
};

#define SECTION_KEYS_MAX 16

/* Each section begins with this. */
struct section {
	const struct section_kind *kind;
	char name[NODE_NAME_SIZE]; /* in lower case; empty for [node] and [inbox] */
	unsigned int line;	   /* 0 if the file doesn't have it */
	unsigned int key_lines[SECTION_KEYS_MAX];
	uint32_t given; /* a bit for each key, from the file or a flag */
};

struct pipeline_node {
	struct section section;
	uint64_t version;
	char *name;
	char *key; /* paths are absolute */
	char *second_key;
	char *socket;
	char *group; /* of the socket, or NULL */
	char *state;
	uint64_t udp_port;
	struct address_list peers;
	cpu_set_t cores; /* empty: all that the process may use */
	uint64_t lcores;
	unsigned int poll; /* enum poll_mode */
};

struct pipeline_pool {
	struct section section;
	uint64_t size;
};

struct pipeline_port {
	struct section section;
	char *device;
	struct subnet_address address;
	in_addr_t gateway;
	uint64_t mtu;		/* 0: the device's */
	uint64_t receive_queue; /* in descriptors; 0: the driver's choice */
	uint64_t send_queue;
};

enum poll_mode {
	POLL_ADAPTIVE,
	POLL_ALWAYS,
};

struct pipeline_lcore {
	struct section section;
	struct word_list port_names;
	unsigned int stages;
	unsigned int poll;	  /* enum poll_mode */
	int cpu;		  /* -1: not pinned */
	bool receives[PORTS_MAX]; /* from each port */
};

struct pipeline_inbox {
	struct section section;
	char *path; /* NULL: the node receives no files */
	int mode;   /* for files; -1: as sent */
};

struct pipeline_metrics {
	struct section section;
	uint64_t port; /* 0: there is no page */
	in_addr_t address;
};

enum iwarp_service {
	IWARP_SERVE_RPING,
};

struct pipeline_iwarp {
	struct section section;
	struct socket_address listen;
	unsigned int serve; /* enum iwarp_service */
	bool markers;
};

struct pipeline_service {
	struct section section;
	struct socket_address connect;
};

struct pipeline_tree {
	struct section section;
	struct socket_address group;
	char *from_name;
	struct word_list to_names;
	size_t from;
	bool to[PORTS_MAX];
};

struct pipeline_tunnel {
	struct section section;
	struct socket_address listen;
	char *node;
	char *service;
};

enum {
	PIPELINE_POOL_SMALL,
	PIPELINE_POOL_LARGE,
	PIPELINE_POOLS
};

struct pipeline {
	char *path; /* of the file, or NULL */
	struct pipeline_node node;
	struct pipeline_inbox inbox;
	struct pipeline_metrics metrics;
	struct pipeline_pool pools[PIPELINE_POOLS];
	struct pipeline_port *ports;
	size_t port_count;
	struct pipeline_lcore *lcores; /* at least one; those that only forward come last */
	size_t lcore_count;
	struct stage_map stages;
	struct pipeline_iwarp *iwarps;
	size_t iwarp_count;
	struct pipeline_service *services;
	size_t service_count;
	struct pipeline_tunnel *tunnels;
	size_t tunnel_count;
	struct pipeline_tree *trees;
	size_t tree_count;
};

struct socket_text {
	char text[sizeof("255.255.255.255:65535")];
};

/* Leaves out a port of 0. */
struct socket_text socket_text(const struct socket_address *socket);
/* A host and a port, as in 10.0.0.1:7174. */
bool socket_address_parse(const char *text, struct socket_address *socket, struct error *error);

struct pipeline *pipeline_new(void);
void pipeline_free(struct pipeline *pipeline);

/* Relative paths in the file start from its folder. */
bool pipeline_read_file(struct pipeline *pipeline, const char *path, struct error *error);
/* `flag` has no dashes. It overrides the file's key, but "port" adds a port. */
bool pipeline_set_flag(struct pipeline *pipeline, const char *flag, const char *value,
		       struct error *error);
/*
 * Checks that the sections agree and fills in defaults. It touches no device or file, and leaves
 * `key`, `socket` and `state` NULL if they were not given.
 */
bool pipeline_finish(struct pipeline *pipeline, struct error *error);

/* Whether it says nothing of lcores, and has one until the speed of its links is known. */
bool pipeline_lcores_follow_links(const struct pipeline *pipeline);
/* How many lcores such a pipeline should have, on this many CPUs. */
size_t pipeline_lcores_for(uint64_t rate_bps, size_t cpu_count);
/* Gives it that many, unpinned, and deals its ports out among them. */
void pipeline_deal_lcores(struct pipeline *pipeline, size_t count);
/* The one lcore that receives from a port. */
size_t pipeline_port_lcore(const struct pipeline *pipeline, size_t port);
/* The forwarding lcore that has a tree: the one that receives its feed, if that forwards. */
size_t pipeline_tree_lcore(const struct pipeline *pipeline, const struct pipeline_tree *tree);

/*
 * Puts before an error where a key, or for NULL its section, was given: `node.ini:12: port "east"`
 * or `--inbox`. Returns false.
 */
bool pipeline_blame(const struct pipeline *pipeline, const struct section *section, const char *key,
		    struct error *error);
