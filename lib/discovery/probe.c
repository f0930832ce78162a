/*
 * Decides whom to probe. A change shows as two records that disagree about a contact, so the
 * region to explore is the staler of each such pair, and whatever unknown nodes lie behind it.
 */
#include "base/memory.h"
#include "discovery/manager.h"

/* A probe is lost only with a contact, so this is rarely more than a late answer's duplicate. */
#define RETRY_NS (100 * MILLISECOND_NS)
#define RETRY_PER_HOP_NS (2 * MILLISECOND_NS)
#define RETRY_DOUBLINGS_MAX 4

#define PROBE_WANTS_MAP 0x01

struct probe {
	UT_hash_handle hh;
	uint64_t target;
	uint64_t round; /* the last that had a reason for it */
	uint64_t retry_ns;
	unsigned int doublings;
};

struct round {
	struct manager *manager;
	const struct reach *reach;
	struct exploration result;
};

static struct probe *find(const struct manager *manager, uint64_t target)
{
	struct probe *probe;

	HASH_FIND(hh, manager->probes, &target, sizeof(target), probe);
	return probe;
}

static void send_probe(struct manager *manager, struct probe *probe, struct hops hops)
{
	struct discovery *discovery = manager->discovery;
	bool is_unknown = record_set_find(&manager->records, probe->target) == NULL;
	struct writer body = {0};

	probe->retry_ns = loop_now_ns(discovery->loop) +
			  ((RETRY_NS + hops.count * RETRY_PER_HOP_NS) << probe->doublings);
	probe->doublings = MIN(probe->doublings + 1, RETRY_DOUBLINGS_MAX);
	write_u8(&body, is_unknown ? PROBE_WANTS_MAP : 0);
	write_u64(&body, manager->stamp);
	claim_write(&body, discovery->election.claim);
	discovery->counters[DISCOVERY_PROBES]++;
	relay_send(discovery, MESSAGE_PROBE, hops, &body);
	free(body.data);
	free(hops.at);
}

/* A target that isn't reached yet is probed through `via`, which lists it. */
static void want_probe(struct round *round, uint64_t target, uint32_t via)
{
	struct manager *manager = round->manager;
	struct probe *probe = find(manager, target);
	uint32_t node = reach_find(round->reach, target);

	if (probe == NULL) {
		probe = NEW(struct probe);
		probe->target = target;
		HASH_ADD(hh, manager->probes, target, sizeof(target), probe);
	}
	if (probe->retry_ns <= loop_now_ns(manager->discovery->loop))
		send_probe(manager, probe,
			   node != REACH_NONE ? reach_hops(round->reach, node, 0)
					      : reach_hops(round->reach, via, target));
	probe->round = manager->round;
	round->result.growing |= node == REACH_NONE;
	round->result.retry_ns = MIN(round->result.retry_ns, probe->retry_ns);
}

static void check_contact(struct round *round, uint32_t node, uint64_t contact)
{
	const struct node_record *near = round->manager->records.at[node];
	const struct node_record *far = record_set_find(&round->manager->records, contact);

	if (far != NULL && record_lists(far, record_incarnation(near)))
		return;
	round->result.disputed = true;
	if (far == NULL || known_of(near)->learned > known_of(far)->fresh)
		want_probe(round, contact, node);
	else if (known_of(far)->learned > known_of(near)->fresh)
		want_probe(round, record_incarnation(near), node);
}

static bool is_doubted(const struct node_record *record)
{
	return known_of(record)->fresh < known_of(record)->doubted;
}

/* A doubted node waits for the one before it, as the way there is in doubt too. */
static void check_node(struct round *round, uint32_t node)
{
	const struct record_set *records = &round->manager->records;
	const struct node_record *record = records->at[node];

	if (is_doubted(record)) {
		round->result.growing = true;
		if (!is_doubted(records->at[round->reach->previous[node]]))
			want_probe(round, record_incarnation(record), node);
		return;
	}
	for (size_t i = 0; i < record_contact_count(record); i++)
		check_contact(round, node, record_contact(record, i));
}

static void drop(struct manager *manager, struct probe *probe)
{
	HASH_DEL(manager->probes, probe);
	free(probe);
}

struct exploration probes_explore(struct manager *manager, const struct reach *reach)
{
	struct round round = {manager, reach, {.retry_ns = TIME_NEVER}};
	struct probe *probe, *next;

	manager->round++;
	for (size_t i = 0; i < reach->count && reach->count < NODES_MAX; i++)
		check_node(&round, reach->order[i]);
	HASH_ITER(hh, manager->probes, probe, next)
		if (probe->round != manager->round)
			drop(manager, probe);
	return round.result;
}

void probes_answered(struct manager *manager, uint64_t target)
{
	struct probe *probe = find(manager, target);

	if (probe != NULL)
		drop(manager, probe);
}

void probes_release(struct manager *manager)
{
	struct probe *probe = manager->probes;

	HASH_CLEAR(hh, manager->probes);
	for (struct probe *next; probe != NULL; probe = next) {
		next = probe->hh.next;
		free(probe);
	}
}

/* A group that had a manager of its own is mapped already, so its map saves probing it. */
bool probe_answer(struct discovery *discovery, struct routed *probe)
{
	const struct node_record *own = lookout_record(discovery);
	const struct edition *edition = discovery->edition;
	uint64_t target = probe->hops.at[probe->hops.count - 1];
	uint8_t flags = read_u8(&probe->body);
	uint64_t stamp = read_u64(&probe->body);
	bool is_foreign = !claim_equal(claim_read(&probe->body), edition->version.claim);
	struct writer answer = {0};

	if (!reader_done(&probe->body))
		return false;
	write_u64(&answer, target);
	write_u64(&answer, stamp);
	write_bytes(&answer, own, record_size(own));
	if ((flags & PROBE_WANTS_MAP) && is_foreign && target == discovery->self)
		for (size_t i = 0; i < edition->records.count; i++)
			write_bytes(&answer, edition->records.at[i],
				    record_size(edition->records.at[i]));

	struct hops back = relay_hops_back(probe);

	relay_send(discovery, MESSAGE_ANSWER, back, &answer);
	free(back.at);
	free(answer.data);
	return true;
}
