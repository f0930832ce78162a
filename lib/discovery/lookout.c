/* Sorts our ports into segments, calls each segment's leader, and writes our record. */
#include "base/memory.h"
#include "discovery/state.h"

/* Enough for the links of one cable, or the ports of one node, to change together. */
#define GATHER_NS (300 * MICROSECOND_NS)
/*
 * A rail's nodes answer one by one, and calling each that is the least so far would cost an
 * association. So after a link has come, we wait for a lull.
 */
#define LULL_PER_NEIGHBOUR_NS (200 * MICROSECOND_NS)
#define LULL_MAX_NS (20 * MILLISECOND_NS)
#define LULL_WAIT_MAX_NS SECOND_NS
/* A new cable and the contact over it are one piece of news, if the call takes no longer. */
#define CALL_NS (10 * MILLISECOND_NS)

struct port_view {
	uint8_t twin; /* a lower port of ours on the same segment, or itself */
	bool linked;
	const struct neighbour *leader; /* these two count for the lowest twin */
	uint8_t leader_port;
};

static struct port_view *segment_of(struct port_view *ports, unsigned int port)
{
	while (ports[port].twin != port)
		port = ports[port].twin;
	return &ports[port];
}

static void unite(struct port_view *ports, unsigned int a, unsigned int b)
{
	struct port_view *first = segment_of(ports, a);
	struct port_view *second = segment_of(ports, b);

	MAX(first, second)->twin = MIN(first, second)->twin;
}

/* A host may not let its ports hear each other, but those that hear one far port are twins too. */
static void find_twins(struct port_view *ports, const struct neighbour *neighbour)
{
	for (size_t i = 0; i < neighbour->link_count; i++)
		for (size_t j = 0; j < i; j++)
			if (neighbour->links[i].far_port == neighbour->links[j].far_port)
				unite(ports, neighbour->links[i].endpoint.port,
				      neighbour->links[j].endpoint.port);
}

static void find_leaders(struct port_view *ports, const struct neighbour *neighbour)
{
	for (size_t i = 0; i < neighbour->link_count; i++) {
		const struct neighbour_link *link = &neighbour->links[i];
		struct port_view *segment = segment_of(ports, link->endpoint.port);

		ports[link->endpoint.port].linked = true;
		if (neighbour->incarnation < segment->leader->incarnation ||
		    (neighbour == segment->leader && link->far_port < segment->leader_port)) {
			segment->leader = neighbour;
			segment->leader_port = link->far_port;
		}
	}
}

static void view_ports(const struct discovery *discovery, struct port_view *ports)
{
	const struct neighbours *table = discovery->setup.neighbours;
	const struct neighbour *self = neighbours_self(table);

	for (unsigned int port = 0; port < PORTS_MAX; port++)
		ports[port] = (struct port_view){.twin = port, .leader = self, .leader_port = port};
	for (size_t i = 0; i < self->link_count; i++)
		unite(ports, self->links[i].endpoint.port, self->links[i].far_port);
	for (const struct neighbour *at = NULL; (at = neighbours_next(table, at)) != NULL;)
		find_twins(ports, at);
	find_leaders(ports, self);
	for (const struct neighbour *at = NULL; (at = neighbours_next(table, at)) != NULL;)
		find_leaders(ports, at);
}

static size_t write_ends(struct discovery *discovery, struct writer *writer)
{
	struct port_view ports[PORTS_MAX];
	size_t count = 0;

	view_ports(discovery, ports);
	for (unsigned int index = 0; index < net_port_count(discovery->setup.net); index++) {
		if (!ports[index].linked)
			continue;

		const struct port_view *segment = segment_of(ports, index);
		uint64_t rate_kbps = net_port_rate_bps(discovery->setup.net, index) / 1000;
		const struct record_end end = {
			.port = index,
			.leader_port = segment->leader_port,
			.mtu = rte_cpu_to_be_16(net_port(discovery->setup.net, index)->mtu),
			.rate_kbps = rte_cpu_to_be_32(MIN(rate_kbps, UINT32_MAX)),
			.leader = rte_cpu_to_be_64(segment->leader->incarnation),
		};

		write_bytes(writer, &end, sizeof(end));
		count++;
		if (segment->leader->incarnation != discovery->self)
			contacts_want(discovery, segment->leader);
	}
	return count;
}

static int compare_contacts(const struct contact *a, const struct contact *b)
{
	return (a->incarnation > b->incarnation) - (a->incarnation < b->incarnation);
}

/* With the sequence of the one that we have. */
static struct node_record *make_record(struct discovery *discovery)
{
	const char *name = neighbours_own_name(discovery->setup.neighbours);
	struct writer writer = {0};
	struct node_record header = {
		.incarnation = rte_cpu_to_be_64(discovery->self),
		.sequence = discovery->record != NULL ? discovery->record->sequence : 0,
		.flags = discovery->setup.has_inbox ? RECORD_HAS_INBOX : 0,
		.stages = *net_stages(discovery->setup.net),
		.name_length = strlen(name),
		.contact_count = rte_cpu_to_be_16(HASH_CNT(by_incarnation, discovery->contacts_up)),
	};

	write_bytes(&writer, &header, sizeof(header));
	header.end_count = write_ends(discovery, &writer);
	HASH_SRT(by_incarnation, discovery->contacts_up, compare_contacts);
	for (struct contact *at = discovery->contacts_up; at != NULL; at = at->by_incarnation.next)
		write_u64(&writer, at->incarnation);
	write_bytes(&writer, name, header.name_length);
	return memcpy(writer.data, &header, sizeof(header));
}

/* A former leader is let go only when the map has the way round it. */
static void close_spare_contacts(struct discovery *discovery)
{
	bool settled = discovery_settled(discovery);
	struct contact *contact, *next;

	discovery->has_spare_contacts = false;
	HASH_ITER(by_name, discovery->contacts, contact, next) {
		if (!contact->called || contact->wanted)
			continue;
		if (settled || !contact->up)
			contact_close(contact, "follows another leader");
		else
			discovery->has_spare_contacts = true;
	}
}

/* A contact that went and came back counts as a change, since messages may have gone with it. */
static void update_record(struct discovery *discovery)
{
	for (struct contact *at = discovery->contacts; at != NULL; at = at->by_name.next)
		at->wanted = false;

	struct node_record *record = make_record(discovery);

	if (discovery->contacts_changed || record_size(record) != record_size(discovery->record) ||
	    memcmp(record, discovery->record, record_size(record)) != 0)
		record->sequence = rte_cpu_to_be_32(record_sequence(record) + 1);
	free(discovery->record);
	discovery->record = record;
	discovery->contacts_changed = false;
}

const struct node_record *lookout_record(struct discovery *discovery)
{
	if (discovery->contacts_changed)
		update_record(discovery);
	return discovery->record;
}

static void lookout_by(struct discovery *discovery, uint64_t wanted_ns, uint64_t latest_ns)
{
	uint64_t now_ns = loop_now_ns(discovery->loop);

	discovery->lookout_latest_ns = MIN(discovery->lookout_latest_ns, now_ns + latest_ns);
	timer_set(&discovery->lookout_timer, MIN(now_ns + wanted_ns, discovery->lookout_latest_ns));
}

static void look(void *context)
{
	struct discovery *discovery = context;
	bool awaits_call = discovery->links_came && !discovery->contacts_changed;

	discovery->links_came = false;
	discovery->lookout_latest_ns = TIME_NEVER;
	update_record(discovery);
	if (awaits_call) {
		lookout_by(discovery, CALL_NS, CALL_NS);
		return;
	}
	election_report(discovery);
	close_spare_contacts(discovery);
}

void lookout_soon(struct discovery *discovery)
{
	lookout_by(discovery, GATHER_NS, GATHER_NS);
}

static void on_neighbour(struct neighbour_watch *watch, const struct neighbour *neighbour,
			 bool present)
{
	struct discovery *discovery = CONTAINER_OF(watch, struct discovery, watch);
	size_t count = neighbours_count(discovery->setup.neighbours);

	discovery->links_came |= present;
	contacts_on_neighbour(discovery, neighbour, present);
	lookout_by(discovery, MIN(GATHER_NS + count * LULL_PER_NEIGHBOUR_NS, LULL_MAX_NS),
		   LULL_WAIT_MAX_NS);
}

static void on_loop(struct neighbour_watch *watch)
{
	lookout_soon(CONTAINER_OF(watch, struct discovery, watch));
}

void lookout_start(struct discovery *discovery)
{
	timer_init(&discovery->lookout_timer, discovery->loop->timers, look, discovery);
	discovery->lookout_latest_ns = TIME_NEVER;
	discovery->record = make_record(discovery);
	discovery->watch.changed = on_neighbour;
	discovery->watch.looped = on_loop;
	neighbours_watch(discovery->setup.neighbours, &discovery->watch);
}

void lookout_stop(struct discovery *discovery)
{
	neighbours_unwatch(discovery->setup.neighbours, &discovery->watch);
	timer_cancel(&discovery->lookout_timer);
	free(discovery->record);
}
