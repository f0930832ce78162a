#include "drivers/wire/flights.h"

#include "base/memory.h"

#define CAPACITY_MIN 32

static void grow(struct flights *flights)
{
	size_t capacity = MAX(CAPACITY_MIN, 2 * flights->capacity);
	struct flight *ring = memory_raw(capacity * sizeof(*ring));

	for (size_t i = 0; i < flights->count; i++)
		ring[i] = *flights_at(flights, i);
	free(flights->ring);
	*flights = (struct flights){.ring = ring, .capacity = capacity, .count = flights->count};
}

size_t flights_add(struct flights *flights, struct flight flight)
{
	if (flights->count == flights->capacity)
		grow(flights);

	size_t index = flights->count++;

	for (; index > 0 && flights_at(flights, index - 1)->due_ns > flight.due_ns; index--)
		*flights_at(flights, index) = *flights_at(flights, index - 1);
	*flights_at(flights, index) = flight;
	run_hold(flight.run);
	return index;
}

struct flight flights_take(struct flights *flights)
{
	struct flight flight = *flights_at(flights, 0);

	flights->first = --flights->count > 0 ? flights->first + 1 : 0;
	return flight;
}

void flights_release(struct flights *flights)
{
	while (flights->count > 0)
		run_release(flights_take(flights).run);
	free(flights->ring);
}
