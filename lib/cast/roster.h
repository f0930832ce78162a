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
	struct cast_result *results;
	struct answer *answers;
};

/* With `direct`, every member is the sender's own child. */
void roster_init(struct roster *roster, const char *const *names, size_t count, bool direct);
void roster_release(struct roster *roster);
void roster_take(struct roster *roster, const struct notice *notice);

/*
 * Fills the shape's seats with the members that take part, for its fanout. Returns how many of the
 * first form the tree; each of the others is a child of the sender.
 */
size_t roster_seat(struct roster *roster, struct shape *shape);
