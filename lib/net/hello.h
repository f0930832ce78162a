/*
 * Finds the node's neighbours, and keeps every lcore's table of them. Runs on lcore 0.
 * doc/network.md has the protocol.
 */
#pragma once

#include "net/neighbour.h"
#include "seal/keyring.h"

#define HELLO_PEERS_MAX 64
#define HELLO_STRANGERS_MAX 64

struct hello_peer {
	rte_be32_t address;
	uint16_t udp_port; /* 0 for the cluster's */
};

/* Copied. */
struct hello_config {
	const struct secret *cluster_key;
	bool has_inbox;
	struct neighbours *tables[LCORES_MAX]; /* one for each lcore */
	const struct hello_peer *peers;	       /* greeted by unicast */
	size_t peer_count;
};

enum stranger_kind {
	STRANGER_OTHER_KEY, /* or its hellos are altered on the way */
	STRANGER_OTHER_VERSION,
	STRANGER_DUPLICATE_NAME, /* it has our name, or that of a neighbour who came first */
};

/* A node that is heard, but cannot be a neighbour. */
struct stranger {
	enum stranger_kind kind;
	struct endpoint endpoint;
	uint8_t version;	   /* of its datagrams */
	char name[NODE_NAME_SIZE]; /* of a duplicate; otherwise empty */
	uint64_t heard_ns;
};

struct hellos;

/* `net` is lcore 0's. Call before the lcores run. */
struct hellos *hellos_new(struct net *net, const struct hello_config *config);
/* These replace what the configuration gave. The neighbours stay, if they share a key. */
void hellos_set_keys(struct hellos *hellos, const struct keyring *keys);
void hellos_set_peers(struct hellos *hellos, const struct hello_peer *peers, size_t count);
/* Tells the neighbours that this node is leaving, and says no more. Without it, they see a crash.
 */
void hellos_goodbye(struct hellos *hellos);
/* Before the tables are freed. */
void hellos_free(struct hellos *hellos);

/* Copies out those that have been heard lately. Returns how many. */
size_t hellos_strangers(const struct hellos *hellos,
			struct stranger strangers[HELLO_STRANGERS_MAX]);
