/*
 * The two names of forwarding, of 48 bits each. An id names a routed endpoint, and a label names
 * one direction of a route that serves it. Both carry the endpoint's origin and a random number:
 *
 *   id     number 24, mark 16, home 8
 *   label  home 8, mark 16, number 23, backward 1
 */
#pragma once

#include "base/random.h"

#define LABEL_BITS 48
#define LABEL_NUMBER_BITS 24
#define LABEL_MARK_SHIFT LABEL_NUMBER_BITS
#define LABEL_HOME_SHIFT 40
#define LABEL_BACKWARD UINT64_C(1)
#define ROUTED_ID_MARK_SHIFT 8
#define ROUTED_ID_NUMBER_SHIFT 24

/* Where a routed endpoint was opened. */
struct route_origin {
	uint8_t home;  /* picks an lcore at every node */
	uint16_t mark; /* of the node */
};

static inline uint16_t route_mark(uint64_t incarnation)
{
	return (uint16_t)incarnation;
}

static inline uint64_t route_number_draw(struct random *random)
{
	return random_u64(random) >> (64 - LABEL_NUMBER_BITS);
}

static inline uint64_t routed_id_draw(struct random *random, struct route_origin origin)
{
	return route_number_draw(random) << ROUTED_ID_NUMBER_SHIFT |
	       (uint64_t)origin.mark << ROUTED_ID_MARK_SHIFT | origin.home;
}

static inline struct route_origin routed_id_origin(uint64_t id)
{
	return (struct route_origin){(uint8_t)id, (uint16_t)(id >> ROUTED_ID_MARK_SHIFT)};
}

/* For the outward direction. */
static inline uint64_t label_draw(struct random *random, uint64_t endpoint_id)
{
	struct route_origin origin = routed_id_origin(endpoint_id);

	return (uint64_t)origin.home << LABEL_HOME_SHIFT |
	       (uint64_t)origin.mark << LABEL_MARK_SHIFT |
	       (route_number_draw(random) & ~LABEL_BACKWARD);
}

static inline struct route_origin label_origin(uint64_t label)
{
	return (struct route_origin){(uint8_t)(label >> LABEL_HOME_SHIFT),
				     (uint16_t)(label >> LABEL_MARK_SHIFT)};
}
