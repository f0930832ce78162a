/* A member's role in a cast. It stays until the sender ends the cast, as it may get new children.
 */
#pragma once

#include "cast/listener.h"
#include "cast/outbox.h"
#include "cast/pace.h"
#include "cast/uplink.h"

struct member {
	struct cast cast;
	struct uplink *uplink; /* NULL while it waits for a new parent */
	uint64_t orphaned_ns;
	struct listener listener;
	struct pace pace;
	struct outbox outbox;

	/* What the parent has been told. */
	uint64_t asked;
	struct feedback reported;
	struct aead *ack_key;
	uint64_t asked_ns;
	uint64_t report_due_ns;

	bool finishing;
	uint64_t finishing_since_ns;
	bool out; /* its store has failed, and it only passes on what its children say */
	bool has_result;
	enum notice_kind result;
	uint8_t *answer;
	size_t answer_length;
};

static inline struct member *member_of(const struct cast *cast)
{
	return CONTAINER_OF(cast, struct member, cast);
}

/* False too if this node is the cast's sender. */
bool member_has_terms(const struct cast *cast, const struct terms *terms);
/* Copies the terms. */
struct member *member_new(struct casts *casts, const struct terms *terms);
/* Gives it a parent and a subtree, in place of any others. Copies the shape. */
void member_seat(struct member *member, struct uplink *uplink, const struct shape *shape);
/* Takes a message from the parent. Returns false if it is malformed. */
bool member_take(struct member *member, struct reader *reader);
/* Its uplink is gone. */
void member_orphan(struct member *member);
