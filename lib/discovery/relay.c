/* Passes messages along directed routes, which name each contact in turn and so need no tables. */
#include "base/memory.h"
#include "discovery/state.h"

static bool deliver(struct discovery *discovery, struct routed *routed)
{
	struct manager *manager = discovery->manager;

	switch (routed->type) {
	case MESSAGE_PROBE:
		return probe_answer(discovery, routed);
	case MESSAGE_ANSWER:
		return manager == NULL || manager_on_answer(manager, routed);
	case MESSAGE_REPORT:
		return manager == NULL || manager_on_report(manager, routed);
	case MESSAGE_REQUEST:
		return manager == NULL || manager_on_request(manager, routed);
	case MESSAGE_OUTCOME:
		return rediscovery_on_outcome(discovery, routed);
	case MESSAGE_GAUGE:
		return gauge_on_question(discovery, routed);
	case MESSAGE_LOAD:
		return gauge_on_load(discovery, routed);
	default:
		return false;
	}
}

static bool hit_dead_end(struct discovery *discovery, struct routed *routed)
{
	discovery->counters[DISCOVERY_DROP_NO_EXIT]++;
	if (routed->type == MESSAGE_PROBE)
		return probe_answer(discovery, routed);
	/* The sender has lost a link, and we the one to the manager: most likely, that is gone. */
	if (routed->type == MESSAGE_REPORT &&
	    routed->hops.at[routed->position + 1] == discovery->election.claim.manager)
		election_take_over(discovery);
	return true;
}

static bool advance(struct discovery *discovery, struct routed *routed)
{
	if (routed->position + 1 == routed->hops.count)
		return deliver(discovery, routed);

	struct contact *next = contacts_find(discovery, routed->hops.at[routed->position + 1]);
	struct writer message = {0};

	if (next == NULL)
		return hit_dead_end(discovery, routed);
	write_u16(&message, routed->hops.count);
	write_u16(&message, routed->position + 1);
	for (size_t i = 0; i < routed->hops.count; i++)
		write_u64(&message, routed->hops.at[i]);
	write_bytes(&message, routed->body.data, routed->body.left);
	discovery->counters[DISCOVERY_ROUTED]++;
	contact_send(next, routed->type, &message);
	free(message.data);
	return true;
}

void relay_send(struct discovery *discovery, enum message_type type, struct hops hops,
		const struct writer *body)
{
	advance(discovery, &(struct routed){.type = type,
					    .hops = hops,
					    .body = reader_of(body->data, body->length)});
}

struct hops relay_hops_back(const struct routed *routed)
{
	struct hops back = {NEW_ARRAY(uint64_t, routed->position + 1), routed->position + 1};

	for (size_t i = 0; i < back.count; i++)
		back.at[i] = routed->hops.at[routed->position - i];
	return back;
}

bool relay_receive(struct contact *contact, enum message_type type, struct reader *message)
{
	struct routed routed = {.type = type, .hops.count = read_u16(message)};

	routed.position = read_u16(message);
	if (routed.position == 0 || routed.position >= routed.hops.count ||
	    routed.hops.count * sizeof(uint64_t) > message->left)
		return false;
	routed.hops.at = NEW_ARRAY(uint64_t, routed.hops.count);
	for (size_t i = 0; i < routed.hops.count; i++)
		routed.hops.at[i] = read_u64(message);
	routed.body = *message;

	bool understood = routed.hops.at[routed.position - 1] == contact->incarnation &&
			  routed.hops.at[routed.position] == contact->discovery->self &&
			  advance(contact->discovery, &routed);

	free(routed.hops.at);
	return understood;
}
