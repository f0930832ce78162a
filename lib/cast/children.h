/* A node's links to its children. Each belongs to one generation of the tree. */
#pragma once

#include "cast/state.h"

struct child {
	TAILQ_ENTRY(child) link;
	struct cast *cast;
	struct stream *stream;
	struct aead *ack_key;
	unsigned int member;
	bool heard;
	uint64_t heard_ns; /* or when it was offered the cast */
	struct feedback feedback;
	uint64_t asked;
	struct range_set wanted;
};

/* Shares `count` seats of the cast's shape, from `first` on, among at most `parts` children. */
void children_open(struct cast *cast, size_t first, size_t count, size_t parts);
/* The children wait for another parent. */
void children_close(struct cast *cast);
/* Tells the whole subtree that the cast is over. */
void children_dismiss(struct cast *cast);
/* Passes on the cast's mark. */
void children_mark(struct cast *cast);
/* Stops waiting for children that have fallen silent, and sums up the rest. */
struct feedback children_feedback(struct cast *cast);

/* Keeps it, unless a later one has overtaken it. */
void child_take_feedback(struct child *child, const struct feedback *feedback);
void feedback_merge(struct feedback *sum, const struct feedback *part, unsigned int lane_count);
