/* Runs that are under way, in order of arrival. Private to this driver. */
#pragma once

#include "drivers/wire/parcel.h"

struct flight {
	struct run run;
	uint64_t due_ns;
	uint64_t duration_ns; /* how long it took to send */
};

/* A ring, as a large lab has millions in flight. Ready for use when zeroed. */
struct flights {
	struct flight *ring;
	size_t capacity; /* a power of 2 */
	size_t first;
	size_t count;
};

static inline struct flight *flights_at(const struct flights *flights, size_t index)
{
	return &flights->ring[(flights->first + index) & (flights->capacity - 1)];
}

/* Takes its own hold on the run, and returns its index. */
size_t flights_add(struct flights *flights, struct flight flight);
/* The caller releases the run. */
struct flight flights_take(struct flights *flights);
void flights_release(struct flights *flights);
