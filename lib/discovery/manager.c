/* Gathers records, and publishes those of the nodes that it can reach as the next version. */
#include "discovery/manager.h"

#include "base/memory.h"

/* A round reads every record, and every node copies each version, so both are paced by size. */
#define ROUND_PER_NODE_NS 200
#define PUBLISH_PER_NODE_NS (20 * MICROSECOND_NS)
/* How long news waits for the rest of the story. A lost cable must not wait for a dead node. */
#define DISPUTE_PATIENCE_NS (20 * MILLISECOND_NS)
#define GROWTH_PATIENCE_NS SECOND_NS
#define BEAT_NS (200 * MILLISECOND_NS)

/* Room for a whole cluster to restart. */
#define KNOWN_MAX (2 * NODES_MAX)
/* Records from a map are second-hand: they count as older than anything that a node says. */
#define STAMP_OF_MAPS 1

struct request {
	TAILQ_ENTRY(request) link;
	struct hops back;
	uint32_t id;
	uint64_t started_ns;
	uint64_t probes_before;
};

static uint64_t now_ns(const struct manager *manager)
{
	return loop_now_ns(manager->discovery->loop);
}

static void explore_soon(struct manager *manager)
{
	timer_set_by(&manager->timer, now_ns(manager) + manager->records.count * ROUND_PER_NODE_NS);
}

void manager_wake(struct manager *manager)
{
	if (manager->unpublished_ns == TIME_NEVER) {
		manager->unpublished_ns = now_ns(manager);
		manager->beat_ns = now_ns(manager) + BEAT_NS;
	}
	explore_soon(manager);
}

static void learn(struct manager *manager, const struct node_record *record, uint64_t learned,
		  uint64_t fresh)
{
	const struct node_record *old =
		record_set_find(&manager->records, record_incarnation(record));

	/* Whatever others say of us, our own record wins, or no map of ours would satisfy us. */
	if (old != NULL && (record == manager->discovery->record
				    ? record_sequence(record) == record_sequence(old)
				    : record_sequence(record) <= record_sequence(old))) {
		known_of(old)->fresh = MAX(known_of(old)->fresh, fresh);
		return;
	}
	if (old == NULL && manager->records.count >= KNOWN_MAX)
		return;

	struct known *known = memory_zeroed(1, sizeof(*known) + record_size(record));

	known->learned = learned;
	known->fresh = fresh;
	memcpy((uint8_t *)known + offsetof(struct known, record), record, record_size(record));
	record_set_put(&manager->records, &known->record);
	if (old != NULL) {
		known->doubted = known_of(old)->doubted;
		free(known_of(old));
	}
	manager_wake(manager);
}

bool manager_on_report(struct manager *manager, struct routed *report)
{
	const struct node_record *record = record_read(&report->body);

	if (!reader_done(&report->body))
		return false;
	manager->stamp++;
	learn(manager, record, manager->stamp, manager->stamp);
	return true;
}

/*
 * Whether another probe would fare differently. If a way has ended at a node of which nothing new
 * is known, our record of it is wrong, and probes sent at once would chase each other for ever.
 */
static bool is_progress(const struct manager *manager, uint64_t sender, uint64_t target,
			uint64_t asked)
{
	const struct node_record *record = record_set_find(&manager->records, sender);

	return record != NULL && (sender == target || known_of(record)->learned > asked);
}

/* The first record is its sender's: the target, or the node where the probe's way ended. */
bool manager_on_answer(struct manager *manager, struct routed *answer)
{
	uint64_t target = read_u64(&answer->body);
	uint64_t asked = read_u64(&answer->body);
	const struct node_record *record = record_read(&answer->body);

	if (record == NULL)
		return false;
	manager->stamp++;
	learn(manager, record, manager->stamp, MIN(asked, manager->stamp));
	if (is_progress(manager, record_incarnation(record), target, asked))
		probes_answered(manager, target);
	while (answer->body.left > 0 && (record = record_read(&answer->body)) != NULL)
		learn(manager, record, STAMP_OF_MAPS, 0);
	explore_soon(manager);
	return reader_done(&answer->body);
}

static void doubt_region(struct manager *manager, uint64_t asker, bool full)
{
	manager->stamp++;
	for (size_t i = 0; i < manager->records.count; i++) {
		const struct node_record *record = manager->records.at[i];

		if (full || record_incarnation(record) == asker || record_lists(record, asker))
			known_of(record)->doubted = manager->stamp;
	}
}

bool manager_on_request(struct manager *manager, struct routed *routed)
{
	uint32_t id = read_u32(&routed->body);
	bool full = read_u8(&routed->body) != 0;
	struct request *request;

	if (!reader_done(&routed->body))
		return false;
	TAILQ_FOREACH(request, &manager->requests, link)
		if (request->id == id &&
		    request->back.at[request->back.count - 1] == routed->hops.at[0])
			break;
	if (request == NULL) {
		request = NEW(struct request);
		request->id = id;
		request->started_ns = now_ns(manager);
		request->probes_before = manager->discovery->counters[DISCOVERY_PROBES];
		TAILQ_INSERT_TAIL(&manager->requests, request, link);
		doubt_region(manager, routed->hops.at[0], full);
	}
	free(request->back.at);
	request->back = relay_hops_back(routed);
	manager_wake(manager);
	return true;
}

static void end_request(struct manager *manager, struct request *request)
{
	TAILQ_REMOVE(&manager->requests, request, link);
	free(request->back.at);
	free(request);
}

static void answer_requests(struct manager *manager, const struct edition *edition)
{
	struct discovery *discovery = manager->discovery;
	struct request *request, *next;

	TAILQ_FOREACH_SAFE(request, &manager->requests, link, next) {
		struct writer outcome = {0};

		write_u32(&outcome, request->id);
		write_u64(&outcome, edition->version.number);
		write_u32(&outcome, edition->records.count);
		write_u32(&outcome, discovery->counters[DISCOVERY_PROBES] - request->probes_before);
		write_u64(&outcome, now_ns(manager) - request->started_ns);
		relay_send(discovery, MESSAGE_OUTCOME, request->back, &outcome);
		free(outcome.data);
		end_request(manager, request);
	}
}

/* Also forgets the other nodes, once no probe can bring them back. */
static struct edition *make_edition(struct manager *manager, const struct reach *reach,
				    bool complete)
{
	struct discovery *discovery = manager->discovery;
	struct record_set reached = {0};

	for (size_t i = 0; i < manager->records.count; i++)
		if (reach->previous[i] != REACH_NONE)
			record_set_put(&reached, manager->records.at[i]);
		else if (complete)
			free(known_of(manager->records.at[i]));

	struct version version = {discovery->election.claim, ++discovery->highest_number};
	struct edition *edition = edition_new(version, complete, &reached);

	free(complete ? manager->records.at : reached.at);
	if (complete)
		manager->records = reached;
	return edition;
}

static void publish(struct manager *manager, const struct reach *reach, bool complete)
{
	struct discovery *discovery = manager->discovery;

	/* Term 0 is for a node that is alone, which then never unseats a cluster's manager. */
	if (discovery->election.claim.term == 0 && reach->count > 1)
		election_hear(discovery, (struct election){.claim = {1, discovery->self}});

	struct edition *edition = make_edition(manager, reach, complete);

	manager->unpublished_ns = TIME_NEVER;
	manager->published_ns = now_ns(manager);
	discovery->counters[DISCOVERY_PUBLISHED]++;
	if (complete)
		answer_requests(manager, edition);
	spread_edition(discovery, edition);
}

static uint64_t publish_time_ns(const struct manager *manager, struct exploration open)
{
	uint64_t patience_ns = open.growing    ? GROWTH_PATIENCE_NS
			       : open.disputed ? DISPUTE_PATIENCE_NS
					       : 0;

	if (manager->unpublished_ns == TIME_NEVER)
		return TIME_NEVER;
	return MAX(manager->unpublished_ns + patience_ns,
		   manager->published_ns +
			   manager->discovery->edition->records.count * PUBLISH_PER_NODE_NS);
}

static void beat(struct manager *manager)
{
	struct election election = manager->discovery->election;

	if (now_ns(manager) >= manager->beat_ns) {
		election.beat++;
		election_hear(manager->discovery, election);
		manager->beat_ns = now_ns(manager) + BEAT_NS;
	}
	timer_set_by(&manager->timer, manager->beat_ns);
}

static void run_round(void *context)
{
	struct manager *manager = context;
	struct discovery *discovery = manager->discovery;

	manager->stamp++;
	learn(manager, lookout_record(discovery), manager->stamp, UINT64_MAX);
	timer_cancel(&manager->timer);

	struct reach reach = reach_from(&manager->records, discovery->self);
	struct exploration open = probes_explore(manager, &reach);
	bool complete = !open.disputed && !open.growing;

	if (complete && !discovery->edition->complete)
		manager->unpublished_ns = MIN(manager->unpublished_ns, now_ns(manager));
	if (publish_time_ns(manager, open) <= now_ns(manager))
		publish(manager, &reach, complete);
	reach_release(&reach);

	uint64_t next_ns = MIN(open.retry_ns, publish_time_ns(manager, open));

	if (next_ns != TIME_NEVER) {
		timer_set_by(&manager->timer, next_ns);
		beat(manager);
	}
}

struct manager *manager_new(struct discovery *discovery)
{
	const struct record_set *mapped = &discovery->edition->records;
	struct manager *manager = NEW(struct manager);

	manager->discovery = discovery;
	manager->stamp = STAMP_OF_MAPS;
	manager->unpublished_ns = TIME_NEVER;
	TAILQ_INIT(&manager->requests);
	timer_init(&manager->timer, discovery->loop->timers, run_round, manager);
	for (size_t i = 0; i < mapped->count; i++)
		learn(manager, mapped->at[i], STAMP_OF_MAPS, 0);
	return manager;
}

void manager_free(struct manager *manager)
{
	struct request *request, *next;

	TAILQ_FOREACH_SAFE(request, &manager->requests, link, next)
		end_request(manager, request);
	probes_release(manager);
	timer_cancel(&manager->timer);
	for (size_t i = 0; i < manager->records.count; i++)
		free(known_of(manager->records.at[i]));
	free(manager->records.at);
	free(manager);
}
