/* Decides, from the hellos that are heard, which links lead to neighbours. */
#include "base/memory.h"
#include "net/hello_internal.h"
#include "net/neighbour_change.h"

#define LINKS_MAX (4 * NODES_MAX)

/*
 * How often a link is asked before it goes. Tries are counted, not time, so a pause of our own
 * costs a neighbour nothing. With half of all packets lost, 60 tries all fail once in 30 million.
 */
#define SILENT_TRIES 60
#define NEW_TRIES 4   /* its next hello starts them again */
#define RIVAL_TRIES 3 /* another node has shown up with its name: most likely, it has restarted */

static uint64_t key_of(const struct endpoint *endpoint)
{
	return (uint64_t)endpoint->address << 32 | (uint64_t)endpoint->udp_port << 8 |
	       endpoint->port;
}

static struct link *find(const struct hellos *hellos, const struct endpoint *endpoint)
{
	uint64_t key = key_of(endpoint);
	struct link *link;

	HASH_FIND(hh, hellos->links, &key, sizeof(key), link);
	return link;
}

static struct link *add(struct hellos *hellos, const struct endpoint *endpoint)
{
	if (HASH_COUNT(hellos->links) >= LINKS_MAX) {
		hellos->counters[HELLO_DROP_TABLE_FULL]++;
		return NULL;
	}

	struct link *link = NEW(struct link);

	link->key = key_of(endpoint);
	link->endpoint = *endpoint;
	link->stale_sequence = hellos->stale_sequence;
	link->doubted = true;
	link->tries_left = NEW_TRIES;
	HASH_ADD(hh, hellos->links, key, sizeof(link->key), link);
	LIST_INSERT_HEAD(&hellos->beacons[endpoint->port].links, link, on_port);
	hellos->beacons[endpoint->port].link_count++;
	return link;
}

bool links_lead_to_neighbour(const struct hellos *hellos, const struct endpoint *endpoint)
{
	const struct link *link = find(hellos, endpoint);

	return link != NULL && link->neighbour != NULL;
}

/* ---- The tables of neighbours ---- */

static const struct neighbour *announce(struct hellos *hellos,
					const struct neighbour_change *change)
{
	for (unsigned int lcore = 1; lcore < net_lcore_count(hellos->net); lcore++)
		neighbours_post(hellos->tables[lcore], change);
	return neighbours_apply(hellos->tables[0], change);
}

static void withdraw(struct hellos *hellos, struct link *link, bool may_return)
{
	if (link->neighbour == NULL)
		return;

	struct neighbour_change change = {.neighbour = *link->neighbour, .link = link->published};

	change.neighbour.may_return = may_return;
	hellos->counters[HELLO_LINKS_DOWN]++;
	announce(hellos, &change);
	link->neighbour = NULL;
	cables_review(hellos, link->endpoint.port);
}

static void publish(struct hellos *hellos, struct link *link, const struct hello *hello)
{
	const struct port *port = net_port(hellos->net, link->endpoint.port);
	struct neighbour_change change = {
		.neighbour = {.incarnation = link->incarnation,
			      .has_inbox = hello->flags & HELLO_HAS_INBOX,
			      .stages = hello->stages},
		.link =
			{
				.endpoint = link->endpoint,
				.far_port = hello->far_port,
				.mtu = link->mtu,
				.speaks_tcp = (hello->flags & HELLO_SPEAKS_TCP) &&
					      !(port->capabilities & PORT_HOSTED),
				.mtu_problem = full_size_fails_here(&link->full_size) ||
					       link->full_size.fails_there,
			},
		.up = true,
	};

	if (link->neighbour != NULL && change.link.mtu_problem == link->published.mtu_problem &&
	    rte_is_same_ether_addr(&link->endpoint.next_hop, &link->published.endpoint.next_hop))
		return;
	if (change.link.mtu_problem && !link->published.mtu_problem) {
		hellos->counters[HELLO_MTU_PROBLEMS]++;
		log_event(hellos->loop->log, LOG_LEVEL_WARNING,
			  "port %s: MTU problem: small packets pass to and from %s, but not those "
			  "of %u bytes; lower the MTU, or raise it on the way",
			  port->name, hello->name, link->mtu);
	}
	hellos->counters[HELLO_LINKS_UP] += link->neighbour == NULL;
	memcpy(change.neighbour.name, hello->name, NODE_NAME_SIZE);
	link->published = change.link;
	link->neighbour = announce(hellos, &change);
	cables_review(hellos, link->endpoint.port);
}

/* ---- Links that go ---- */

/* Forgets who is at the far end. No answer that is already under way can bring that node back. */
static void reset(struct hellos *hellos, struct link *link)
{
	withdraw(hellos, link, false);
	if (link->incarnation != 0) {
		link->stale_sequence = hellos->sequence;
		hellos->stale_sequence = hellos->sequence;
	}
	link->incarnation = 0;
	link->published = (struct neighbour_link){0};
	link->full_size = (struct full_size_check){0};
}

static void remove_link(struct hellos *hellos, struct link *link)
{
	reset(hellos, link);
	exchange_forget(hellos, link);
	hellos->beacons[link->endpoint.port].link_count--;
	LIST_REMOVE(link, on_port);
	HASH_DEL(hellos->links, link);
	free(link);
}

/* Forgets a node that has ended, on all its links but this one, and looks for its successor there.
 */
static void retire_others(struct hellos *hellos, const struct link *link)
{
	const struct neighbour *neighbour = link->neighbour;

	while (neighbour != NULL && neighbour->link_count > 1) {
		bool is_first = endpoint_equal(&neighbour->links[0].endpoint, &link->endpoint);
		struct link *other = find(hellos, &neighbour->links[is_first].endpoint);

		reset(hellos, other);
		exchange_doubt(hellos, other, NEW_TRIES);
	}
}

void link_give_up(struct hellos *hellos, struct link *link)
{
	struct beacon *beacon = &hellos->beacons[link->endpoint.port];
	bool had_rival = link->has_rival;
	bool fell_silent = link_is_on_cable(hellos, link) && !had_rival;

	hellos->counters[HELLO_UNANSWERED] += link->incarnation == 0;
	withdraw(hellos, link, fell_silent);
	remove_link(hellos, link);
	if (fell_silent && !beacon_has_neighbour(beacon)) {
		beacon_note_flap(beacon);
		beacon_review(beacon);
	}
	for (link = hellos->links; had_rival && link != NULL; link = link->hh.next)
		if (link->neighbour == NULL && !link->doubted)
			exchange_doubt(hellos, link, NEW_TRIES);
}

void links_drop_port(struct hellos *hellos, unsigned int port)
{
	for (struct link *link = LIST_FIRST(&hellos->beacons[port].links), *next; link;
	     link = next) {
		next = LIST_NEXT(link, on_port);
		withdraw(hellos, link, true);
		remove_link(hellos, link);
	}
}

void links_release(struct hellos *hellos)
{
	struct link *link = hellos->links;

	HASH_CLEAR(hh, hellos->links);
	for (struct link *next; link != NULL; link = next) {
		next = link->hh.next;
		free(link);
	}
}

/* ---- Links that come ---- */

/* A name stays with the node that has it, for as long as that answers. */
static void contest(struct hellos *hellos, const struct neighbour *holder)
{
	for (size_t i = 0; i < holder->link_count; i++) {
		struct link *link = find(hellos, &holder->links[i].endpoint);

		link->has_rival = true;
		exchange_doubt(hellos, link, RIVAL_TRIES);
	}
}

static void note_duplicate(struct hellos *hellos, const struct hello *hello)
{
	struct stranger stranger = {.kind = STRANGER_DUPLICATE_NAME,
				    .endpoint = hello->from,
				    .version = DATAGRAM_VERSION};

	memcpy(stranger.name, hello->name, NODE_NAME_SIZE);
	hellos->counters[HELLO_DUPLICATE_NAME]++;
	strangers_note(hellos, stranger);
}

/* Whether a link that has answered may enter the tables under the name that it gives. */
static bool admit(struct hellos *hellos, const struct hello *hello, bool is_new)
{
	const struct neighbours *table = hellos->tables[0];
	const struct neighbour *holder = neighbours_find(table, hello->name);

	if (hello->id.incarnation == hellos->incarnation)
		return neighbours_self(table)->link_count < NEIGHBOUR_LINKS_MAX;
	if (strcmp(hello->name, neighbours_own_name(table)) == 0) {
		note_duplicate(hellos, hello);
		return false;
	}
	if (holder != NULL && holder->incarnation != hello->id.incarnation) {
		if (is_new)
			contest(hellos, holder);
		else if (!find(hellos, &holder->links[0].endpoint)->has_rival)
			note_duplicate(hellos, hello);
		return false;
	}

	bool fits = holder != NULL ? holder->link_count < NEIGHBOUR_LINKS_MAX
				   : neighbours_count(table) + 1 < NODES_MAX;

	if (!fits && hellos->counters[HELLO_DROP_TABLE_FULL]++ == 0)
		log_event(hellos->loop->log, LOG_LEVEL_WARNING,
			  "a link to %s is left out: a cluster has at most %d nodes, and two nodes "
			  "%d links (hello.drop_table_full counts them all)",
			  hello->name, NODES_MAX, NEIGHBOUR_LINKS_MAX);
	return fits;
}

void links_greet(struct hellos *hellos, const struct endpoint *endpoint, bool wants_peers)
{
	struct link *link = find(hellos, endpoint);

	if (link != NULL && !wants_peers)
		return;
	if (endpoint->address == net_address(hellos->net, endpoint->port) &&
	    endpoint->udp_port == net_port(hellos->net, endpoint->port)->udp_port)
		return;
	if (link == NULL)
		link = add(hellos, endpoint);
	if (link == NULL)
		return;
	link->wants_peers = wants_peers;
	exchange_update(hellos, link);
}

static void greet_introduced(struct hellos *hellos, const struct hello *hello)
{
	for (size_t i = 0; i < hello->introduction_count; i++) {
		const struct endpoint endpoint = {
			.port = hello->from.port,
			.udp_port = rte_be_to_cpu_16(hello->introductions[i].udp_port),
			.address = hello->introductions[i].address,
		};

		links_greet(hellos, &endpoint, false);
	}
}

/* A hello that is known to be no recording. */
static void hear_fresh(struct hellos *hellos, struct link *link, const struct hello *hello)
{
	bool is_new = link->incarnation != hello->id.incarnation;

	if (is_new && link->incarnation != 0) {
		hellos->counters[HELLO_RESTARTS]++;
		retire_others(hellos, link);
		reset(hellos, link);
	}
	link->incarnation = hello->id.incarnation;
	link->sequence = hello->id.sequence;
	link->heard_ns = loop_now_ns(hellos->loop);
	link->has_rival = false;
	if (link_note_answer(hellos, link, hello) || !link_is_on_cable(hellos, link))
		link->doubted = false;
	link->multicast_heard |= (hello->flags & HELLO_TO_GROUP) != 0;
	full_size_hear(&link->full_size, hello, link->mtu);
	if (link->neighbour != NULL || admit(hellos, hello, is_new))
		publish(hellos, link, hello);
	greet_introduced(hellos, hello);
}

void links_hear(struct hellos *hellos, const struct hello *hello)
{
	struct link *link = find(hellos, &hello->from);
	bool is_known = link != NULL && link->incarnation == hello->id.incarnation;

	if (is_known && hello->id.sequence <= link->sequence) {
		hellos->counters[HELLO_DROP_REPLAYED]++;
		return;
	}
	if (hello->flags & HELLO_GOODBYE) {
		if (is_known) {
			retire_others(hellos, link);
			remove_link(hellos, link);
		}
		return;
	}
	if (link == NULL)
		link = add(hellos, &hello->from);
	if (link == NULL)
		return;
	link->endpoint.next_hop = hello->from.next_hop;
	link->mtu = MIN(hello->mtu, net_port(hellos->net, hello->from.port)->mtu);
	/* To answer each multicast would make a link of one on which no unicast gets here. */
	if (!(hello->flags & HELLO_TO_GROUP) || (hello->flags & HELLO_ASKS))
		link->challenge = hello->id;
	link->requests |= hello->flags & HELLO_REQUESTS;
	if (is_known || hello_answers(hellos, hello, link->stale_sequence))
		hear_fresh(hellos, link, hello);
	else
		link_doubt(hellos, link);
	exchange_update(hellos, link);
}

void link_doubt(struct hellos *hellos, struct link *link)
{
	if (!link->doubted)
		exchange_doubt(hellos, link,
			       link_is_on_cable(hellos, link) ? CABLE_TRIES : SILENT_TRIES);
}

void links_sweep(struct hellos *hellos, const struct beacon *beacon)
{
	uint64_t silence_ns = beacon_silence_ns(beacon);
	struct link *link;

	LIST_FOREACH(link, &beacon->links, on_port)
		if (loop_now_ns(hellos->loop) - link->heard_ns > silence_ns ||
		    link->published.mtu_problem)
			link_doubt(hellos, link);
}
