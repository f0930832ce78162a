/*
 * A measurement of one operation, with a member on each of some nodes. The node that asks for it is
 * rank 0, and the root; the others take part unasked. Every member checks every byte that it gets.
 */
#pragma once

#include "base/bytes.h"
#include "collective/collectives.h"
#include "control/size_list.h"

#define DRILL_BUFFER_MAX (UINT64_C(256) << 20) /* each member has two */
#define DRILL_REPEATS_MAX 1000000

struct drill;
struct stream;

struct drill_terms {
	enum plan_operation operation;
	uint32_t repeats; /* at each size, after one that is not timed */
	struct size_list sizes;
};

struct drill_row {
	uint64_t bytes;	       /* the larger of a member's two buffers */
	uint64_t elapsed_ns;   /* of one operation, at the slowest member */
	uint64_t predicted_ns; /* 0 if there is none */
};

struct drill_result {
	struct drill_row rows[SIZE_LIST_MAX];
	size_t row_count;
	struct error error; /* empty if all went well */
};

struct drill_request {
	const char *name; /* of its group, whose lcore this must be */
	const char *const *nodes;
	uint32_t size;
	struct drill_terms terms;
	struct drill_result *result; /* zeroed */
	void (*done)(void *context);
	void *context;
};

/* NULL, with the result's error, if it can't begin. Otherwise `done` is called once. */
struct drill *drill_start(struct collectives *collectives, const struct drill_request *request);
void drill_cancel(struct drill *drill, const char *cause);

/* Takes over a stream whose first message this is, unless it returns false. */
bool drill_admit(struct collectives *collectives, struct stream *stream, struct reader *reader);
