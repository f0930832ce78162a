#include "support/meeting.h"

#include "support/test.h"

static void note_change(struct neighbour_watch *watch, const struct neighbour *neighbour,
			bool present)
{
	struct witness *witness = CONTAINER_OF(watch, struct witness, watch);

	assert_true(neighbour->link_count >= 1);
	witness->changes++;
	witness->departures += !present;
}

void witness_watch(struct witness *witness, struct neighbours *neighbours)
{
	*witness = (struct witness){.watch.changed = note_change};
	neighbours_watch(neighbours, &witness->watch);
}

struct fixture *meeting_new(struct fixture_config config)
{
	config.neighbours = true;

	struct fixture *fixture = fixture_new(&config);

	fixture_meet(fixture);
	return fixture;
}

const struct neighbour *meeting_second(const struct fixture *fixture)
{
	return neighbours_find(fixture->hosts[0].neighbours, "n2");
}

bool meeting_is_current(const struct fixture *fixture)
{
	return meeting_second(fixture) != NULL &&
	       meeting_second(fixture)->incarnation ==
		       neighbours_own_incarnation(fixture->hosts[1].neighbours);
}

void meeting_restart(struct fixture_host *host)
{
	fixture_stop(host);
	fixture_start(host);
}
