/*
 * Every other node that has been seen under this key: the neighbours, and those that are away.
 * It lives on lcore 0, and a disk thread keeps it in a file across restarts.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "net/neighbour.h"
#include "seal/secret.h"

struct roster;

struct known_node {
	char name[NODE_NAME_SIZE];
	bool has_inbox;
	bool present;
};

struct roster_setup {
	struct loop *loop;
	struct neighbours *neighbours;
	struct disks *disks;
	const char *folder; /* NULL: nothing is kept across restarts */
	const struct secret *key;
	const struct secret *second_key; /* or NULL; its list serves while `key` has none */
	bool skip_sync;
};

/* Fails if the file is there but can't be understood. */
struct roster *roster_new(const struct roster_setup *setup, struct error *error);
/* The list goes on under another key. */
void roster_set_key(struct roster *roster, const struct secret *key);
/* Writes what is not saved yet. Run the loop until roster_idle(), then free. */
void roster_stop(struct roster *roster);
bool roster_idle(const struct roster *roster);
void roster_free(struct roster *roster);

/* A copy, in natural order of names (n2 before n10), without this node. free() it. */
struct known_node *roster_list(const struct roster *roster, size_t *count);
/* Fails for a node that is unknown, or present. */
bool roster_forget(struct roster *roster, const char *name, struct error *error);
