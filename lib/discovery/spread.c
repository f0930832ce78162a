/*
 * Floods claims and maps from contact to contact. A node passes on the difference between its old
 * map and its new one; a contact that had neither asks one node for the whole.
 */
#include "base/memory.h"
#include "discovery/state.h"

/* A difference comes over each of a node's cables and a whole map over one, so size decides. */
#define DIFFERENCE_SMALL_NODES 8
#define DIFFERENCE_MAX_SHARE 4

static void send_counted(struct contact *contact, enum message_type type,
			 const struct writer *message)
{
	contact->discovery->counters[DISCOVERY_SPREAD]++;
	contact->discovery->counters[DISCOVERY_SPREAD_BYTES] += 1 + message->length;
	contact_send(contact, type, message);
}

void spread_state(struct contact *contact)
{
	struct discovery *discovery = contact->discovery;
	struct writer state = {0};

	write_u8(&state, DISCOVERY_VERSION);
	write_u64(&state, discovery->self);
	claim_write(&state, discovery->election.claim);
	write_u32(&state, discovery->election.beat);
	version_write(&state, discovery->edition->version);
	send_counted(contact, MESSAGE_STATE, &state);
	free(state.data);
	if (contact->up && election_beats(discovery->election, contact->election))
		contact->election = discovery->election;
}

void spread_election(void *context)
{
	struct discovery *discovery = context;

	for (struct contact *at = discovery->contacts_up; at != NULL; at = at->by_incarnation.next)
		if (election_beats(discovery->election, at->election))
			spread_state(at);
}

static bool goes_beyond(struct version version, struct version seen)
{
	return !claim_equal(version.claim, seen.claim) || version.number > seen.number;
}

/* Each map that is taken raises one of the two bars, so fetching comes to an end. */
static bool is_news(const struct discovery *discovery, struct version version)
{
	return discovery->manager == NULL &&
	       claim_equal(version.claim, discovery->election.claim) &&
	       goes_beyond(version, discovery->edition->version) &&
	       goes_beyond(version, discovery->useless);
}

static void fetch_from(struct contact *contact)
{
	struct discovery *discovery = contact->discovery;

	if (discovery->supplier != NULL || !is_news(discovery, contact->version))
		return;
	discovery->supplier = contact;
	send_counted(contact, MESSAGE_WANT, &(struct writer){0});
}

void spread_fetch(struct discovery *discovery)
{
	for (struct contact *at = discovery->contacts_up; at != NULL; at = at->by_incarnation.next)
		fetch_from(at);
}

void spread_consider(struct contact *contact)
{
	if (!contact->up)
		return;
	election_hear(contact->discovery, contact->election);
	fetch_from(contact);
}

static void note_version(struct contact *contact, struct version version)
{
	struct discovery *discovery = contact->discovery;

	contact->version = version;
	discovery->highest_number = MAX(discovery->highest_number, version.number);
	if (claim_beats(version.claim, contact->election.claim))
		contact->election = (struct election){.claim = version.claim};
}

bool spread_on_state(struct contact *contact, struct reader *message)
{
	uint8_t protocol = read_u8(message);
	uint64_t incarnation = read_u64(message);
	struct election election = {.claim = claim_read(message)};

	election.beat = read_u32(message);

	struct version version = version_read(message);

	if (protocol != DISCOVERY_VERSION || !reader_done(message) || incarnation == 0)
		return false;
	if (election_beats(election, contact->election))
		contact->election = election;
	note_version(contact, version);
	contact_greeted(contact, incarnation);
	return true;
}

/* Returns how many nodes it names. */
static size_t write_map(struct writer *message, const struct edition *base,
			const struct edition *edition)
{
	version_write(message, edition->version);
	version_write(message, base != NULL ? base->version : (struct version){0});
	return edition_write_difference(message, base, edition);
}

bool spread_on_want(struct contact *contact, struct reader *message)
{
	struct writer map = {0};

	if (!reader_done(message))
		return false;
	write_map(&map, NULL, contact->discovery->edition);
	send_counted(contact, MESSAGE_MAP, &map);
	free(map.data);
	return true;
}

static void pass_on(struct discovery *discovery, const struct edition *old)
{
	const struct edition *edition = discovery->edition;
	struct writer difference = {0};
	bool is_small = write_map(&difference, old, edition) <=
			MAX(DIFFERENCE_SMALL_NODES, edition->records.count / DIFFERENCE_MAX_SHARE);

	for (struct contact *at = discovery->contacts_up; at != NULL; at = at->by_incarnation.next)
		if (version_equal(at->version, edition->version))
			continue;
		else if (is_small)
			send_counted(at, MESSAGE_MAP, &difference);
		else
			spread_state(at);
	free(difference.data);
}

void spread_edition(struct discovery *discovery, struct edition *edition)
{
	struct edition *old = discovery->edition;

	discovery->edition = edition;
	pass_on(discovery, old);
	edition_release(old);
	for (unsigned int lcore = 0; lcore < discovery->setup.lcore_count; lcore++)
		maps_post(discovery->setup.maps[lcore], edition);
	election_report(discovery);
	rediscoveries_on_map(discovery);
	if (discovery->has_spare_contacts)
		lookout_soon(discovery);
}

/* Until the manager has found this node, its maps are of no use here. */
static bool take_map(struct contact *contact, struct reader *message, const struct edition *base)
{
	struct discovery *discovery = contact->discovery;
	struct edition *edition = edition_read_difference(message, base, contact->version);

	if (edition == NULL)
		return false;
	discovery->counters[base != NULL ? DISCOVERY_DIFFERENCES : DISCOVERY_WHOLE_MAPS]++;
	if (record_set_find(&edition->records, discovery->self) != NULL) {
		spread_edition(discovery, edition);
		return true;
	}
	discovery->useless = edition->version;
	edition_release(edition);
	return true;
}

bool spread_on_map(struct contact *contact, struct reader *message)
{
	struct discovery *discovery = contact->discovery;
	struct version version = version_read(message);
	struct version base = version_read(message);
	bool is_whole = base.number == 0;

	if (message->failed)
		return false;
	note_version(contact, version);
	election_hear(discovery, contact->election);
	if (is_news(discovery, version) &&
	    (is_whole || version_equal(base, discovery->edition->version)) &&
	    !take_map(contact, message, is_whole ? NULL : discovery->edition))
		return false;
	if (is_whole && discovery->supplier == contact)
		discovery->supplier = NULL;
	spread_fetch(discovery);
	return true;
}
