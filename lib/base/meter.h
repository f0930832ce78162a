/*
 * Where an lcore's packets and time go. Packets are always counted. Time is taken only in the
 * passes that the lcore picks as samples, so that the others pay for no clock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

enum meter_stage {
	METER_RECEIVE,
	METER_NET,
	METER_HELLO,
	METER_FORWARD,
	METER_TCP,
	METER_STREAM,
	METER_CAST,
	METER_SEND,
	METER_OTHER, /* timers and tasks that no stage claims */
	METER_STAGES,
};

/* Ready for use when zeroed. */
struct meter {
	uint64_t (*clock)(void); /* NULL outside a sample */
	enum meter_stage stage;
	uint64_t since;
	uint64_t packets[METER_STAGES];
	uint64_t sampled_cycles[METER_STAGES];
};

/* One pass in so many is a sample. */
#define METER_SAMPLING 32

void meter_begin_sample(struct meter *meter, uint64_t (*clock)(void));
void meter_end_sample(struct meter *meter);
/* Within a sample: the time from now on belongs to `stage`. */
void meter_book(struct meter *meter, enum meter_stage stage);

/* Counts packets for a stage, which has the time until the next move or the end of METER's block.
 */
static inline void meter_move(struct meter *meter, enum meter_stage stage, uint64_t packets)
{
	meter->packets[stage] += packets;
	if (__builtin_expect(meter->clock != NULL, 0) && stage != meter->stage)
		meter_book(meter, stage);
}

struct meter_scope {
	struct meter *meter;
	enum meter_stage outer;
};

static inline struct meter_scope meter_enter(struct meter *meter, enum meter_stage stage,
					     uint64_t packets)
{
	struct meter_scope scope = {meter, meter->stage};

	meter_move(meter, stage, packets);
	return scope;
}

static inline void meter_leave(const struct meter_scope *scope)
{
	meter_move(scope->meter, scope->outer, 0);
}

/* The rest of the enclosing block is a stage's, but for the stages that it calls. */
#define METER(loop, stage, packets)                                               \
	__attribute__((cleanup(meter_leave))) UNUSED struct meter_scope metered = \
		meter_enter(&(loop)->meter, stage, packets)
