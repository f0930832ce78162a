/*
 * The best claim that a node has heard names its manager. Every node holds the map, so any can
 * take over from it by claiming the next term, and a needless takeover costs little.
 */
#include "base/memory.h"
#include "discovery/state.h"

/* Several of the manager's beats, and room for a message to meet two of TCP's timeouts. */
#define TAKEOVER_NS (750 * MILLISECOND_NS)
#define TAKEOVER_DOUBLINGS_MAX 4
/* Claims that arrive together are passed on as one. */
#define ANNOUNCE_NS (20 * MICROSECOND_NS)

bool election_beats(struct election a, struct election b)
{
	return claim_equal(a.claim, b.claim) ? a.beat > b.beat : claim_beats(a.claim, b.claim);
}

static bool has_managers_map(const struct discovery *discovery)
{
	return claim_equal(discovery->edition->version.claim, discovery->election.claim);
}

bool election_is_served(const struct discovery *discovery)
{
	return has_managers_map(discovery) &&
	       record_set_find(&discovery->edition->records, discovery->self)->sequence ==
		       discovery->record->sequence;
}

static void restart_takeover_timer(struct discovery *discovery)
{
	uint64_t wait_ns = TAKEOVER_NS << discovery->takeover_doublings;

	if (discovery->manager != NULL || election_is_served(discovery))
		timer_cancel(&discovery->takeover_timer);
	else
		timer_set_after(&discovery->takeover_timer,
				wait_ns + random_below(&discovery->loop->random, wait_ns / 4));
}

static void adopt(struct discovery *discovery, struct election election)
{
	bool is_ours = election.claim.manager == discovery->self;
	bool is_new = !claim_equal(election.claim, discovery->election.claim);

	discovery->election = election;
	if (is_ours && discovery->manager == NULL)
		discovery->manager = manager_new(discovery);
	if (is_ours && is_new)
		manager_wake(discovery->manager);
	if (!is_ours && discovery->manager != NULL) {
		manager_free(discovery->manager);
		discovery->manager = NULL;
	}
	timer_set_by(&discovery->announce_timer, loop_now_ns(discovery->loop) + ANNOUNCE_NS);
	restart_takeover_timer(discovery);
}

void election_hear(struct discovery *discovery, struct election election)
{
	if (election_beats(election, discovery->election))
		adopt(discovery, election);
}

void election_take_over(struct discovery *discovery)
{
	discovery->counters[DISCOVERY_TAKEOVERS]++;
	adopt(discovery,
	      (struct election){.claim = {discovery->election.claim.term + 1, discovery->self}});
}

static void lose_patience(void *context)
{
	struct discovery *discovery = context;

	discovery->takeover_doublings =
		MIN(discovery->takeover_doublings + 1, TAKEOVER_DOUBLINGS_MAX);
	election_take_over(discovery);
}

bool election_send_to_manager(struct discovery *discovery, enum message_type type,
			      const struct writer *body)
{
	struct record_set records = discovery->edition->records;

	records.at = memory_copy(records.at, records.count * sizeof(const struct node_record *));
	record_set_put(&records, lookout_record(discovery));

	struct reach reach = reach_from(&records, discovery->self);
	uint32_t manager = reach_find(&reach, discovery->election.claim.manager);

	if (manager != REACH_NONE) {
		struct hops hops = reach_hops(&reach, manager, 0);

		relay_send(discovery, type, hops, body);
		free(hops.at);
	}
	reach_release(&reach);
	free(records.at);
	return manager != REACH_NONE;
}

static void send_report(struct discovery *discovery)
{
	struct writer report = {0};

	write_bytes(&report, discovery->record, record_size(discovery->record));
	if (election_send_to_manager(discovery, MESSAGE_REPORT, &report))
		discovery->counters[DISCOVERY_REPORTS]++;
	else
		election_take_over(discovery);
	free(report.data);
}

void election_report(struct discovery *discovery)
{
	/* Alone, a node goes back to term 0, so that it unseats nobody when it returns. */
	if (record_contact_count(lookout_record(discovery)) == 0)
		adopt(discovery, (struct election){.claim = {.manager = discovery->self}});
	if (election_is_served(discovery)) {
		if (discovery->manager == NULL)
			discovery->takeover_doublings = 0;
	} else if (discovery->manager != NULL) {
		manager_wake(discovery->manager);
	} else if (has_managers_map(discovery)) {
		send_report(discovery);
	}
	restart_takeover_timer(discovery);
}

void election_start(struct discovery *discovery)
{
	timer_init(&discovery->announce_timer, discovery->loop->timers, spread_election, discovery);
	timer_init(&discovery->takeover_timer, discovery->loop->timers, lose_patience, discovery);
	discovery->election.claim = discovery->edition->version.claim;
	discovery->manager = manager_new(discovery);
}

void election_stop(struct discovery *discovery)
{
	timer_cancel(&discovery->announce_timer);
	timer_cancel(&discovery->takeover_timer);
	if (discovery->manager != NULL)
		manager_free(discovery->manager);
}
