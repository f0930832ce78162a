/* The sender's list of members: each one's result, and where in the tree it may sit. */
#pragma once

#include "cast/message.h"

struct entry;
struct answer;

struct roster {
	size_t count;
	size_t pending; /* members without a result */
	size_t present; /* members that still take part */
	bool stale;	/* the tree must change */
	struct entry *entries;
	uint32_t *order;
	struct cast_result *results;
	struct answer *answers;
};

/* Takes over `order`, in which it seats them. With `direct`, all are the sender's own children. */
void roster_init(struct roster *roster, const char *const *names, uint32_t *order, size_t count,
		 bool direct);
void roster_release(struct roster *roster);
void roster_take(struct roster *roster, const struct notice *notice);

/*
 * Fills the shape's seats with the members that take part, for its fanout. Returns how many of the
 * first form the tree; each of the others is a child of the sender.
 */
size_t roster_seat(struct roster *roster, struct shape *shape);
