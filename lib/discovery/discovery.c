#include "base/memory.h"
#include "discovery/state.h"

/* A link-local address takes 30 ms to probe, and a lost first hello is repeated after 10. */
#define FIRST_HELLOS_NS (60 * MILLISECOND_NS)

static const struct counter_table discovery_counters =
	COUNTER_TABLE("discovery", DISCOVERY_COUNTERS);

bool discovery_receive(struct contact *contact, enum message_type type, struct reader *message)
{
	if (type == MESSAGE_STATE)
		return spread_on_state(contact, message);
	if (!contact->up)
		return false;
	if (type == MESSAGE_WANT)
		return spread_on_want(contact, message);
	if (type == MESSAGE_MAP)
		return spread_on_map(contact, message);
	return type <= MESSAGE_LOAD && relay_receive(contact, type, message);
}

/* The first map has this node alone. */
static void start_map(struct discovery *discovery)
{
	const struct node_record *record = discovery->record;
	const struct version version = {{.manager = discovery->self}, ++discovery->highest_number};

	discovery->edition =
		edition_new(version, true, &(struct record_set){.at = &record, .count = 1});
	for (unsigned int lcore = 0; lcore < discovery->setup.lcore_count; lcore++)
		maps_start(discovery->setup.maps[lcore], discovery->edition);
}

struct discovery *discovery_new(const struct discovery_setup *setup)
{
	struct discovery *discovery = NEW(struct discovery);

	discovery->setup = *setup;
	discovery->loop = net_loop(setup->net);
	discovery->counters = counters_of(&discovery->loop->counters, &discovery_counters);
	discovery->self = neighbours_own_incarnation(setup->neighbours);
	discovery->started_ns = loop_now_ns(discovery->loop);
	TAILQ_INIT(&discovery->rediscoveries);
	TAILQ_INIT(&discovery->gauges);
	TAILQ_INIT(&discovery->readings);
	contacts_start(discovery);
	lookout_start(discovery);
	start_map(discovery);
	election_start(discovery);
	return discovery;
}

void discovery_free(struct discovery *discovery)
{
	gauge_release(discovery);
	contacts_stop(discovery);
	lookout_stop(discovery);
	election_stop(discovery);
	edition_release(discovery->edition);
	free(discovery);
}

bool discovery_settled(const struct discovery *discovery)
{
	return loop_now_ns(discovery->loop) - discovery->started_ns >= FIRST_HELLOS_NS &&
	       !timer_is_set(&discovery->lookout_timer) &&
	       HASH_CNT(by_name, discovery->contacts) ==
		       HASH_CNT(by_incarnation, discovery->contacts_up) &&
	       election_is_served(discovery) && discovery->edition->complete;
}
