/* One lcore's associations, by peer. */
#include "base/memory.h"
#include "stream/stream_private.h"

static const struct counter_table stream_counters = COUNTER_TABLE("stream", STREAM_COUNTERS);

static struct peer *find_peer(const struct streams *streams, const char *name)
{
	struct peer *peer;

	HASH_FIND_STR(streams->peers, name, peer);
	return peer;
}

static struct association *first_with(const struct streams *streams, const char *name)
{
	const struct peer *peer = find_peer(streams, name);

	return peer != NULL ? TAILQ_FIRST(&peer->associations) : NULL;
}

void peer_enlist(struct association *association)
{
	const char *name = association_peer(association);
	struct peer *peer = find_peer(association->streams, name);

	if (peer == NULL) {
		peer = NEW(struct peer);
		memcpy(peer->name, name, sizeof(peer->name));
		TAILQ_INIT(&peer->associations);
		HASH_ADD_STR(association->streams->peers, name, peer);
	}
	association->peer = peer;
	TAILQ_INSERT_HEAD(&peer->associations, association, peer_link);
}

void peer_delist(struct association *association)
{
	struct peer *peer = association->peer;

	if (peer == NULL)
		return;
	association->peer = NULL;
	TAILQ_REMOVE(&peer->associations, association, peer_link);
	if (TAILQ_EMPTY(&peer->associations)) {
		HASH_DEL(association->streams->peers, peer);
		free(peer);
	}
}

static enum lcore_stage stage_of(enum stream_service service)
{
	switch (service) {
	case SERVICE_CAST:
	case SERVICE_TRANSFER:
		return STAGE_CAST;
	case SERVICE_COLLECTIVE:
		return STAGE_COLLECTIVE;
	case SERVICE_DISCOVERY:
	case SERVICE_ROUTE:
		return STAGE_ANY;
	default:
		return STAGE_STREAM;
	}
}

unsigned int peer_lcore_for(const struct streams *streams, const char *name,
			    enum stream_service service, uint8_t home)
{
	if (local_is_named(streams, name))
		return stage_lcore(net_stages(streams->net), stage_of(service), home);

	const struct neighbour *neighbour = neighbours_find(streams->neighbours, name);

	return neighbour != NULL ? stage_lcore(&neighbour->stages, stage_of(service), home) : 0;
}

/* When both ends open at once there are two, and either serves. */
struct association *peer_association(struct streams *streams, const char *name, unsigned int lcore)
{
	if (local_is_named(streams, name))
		return local_association(streams, lcore);

	struct association *association = first_with(streams, name);

	for (; association != NULL; association = TAILQ_NEXT(association, peer_link))
		if (association->peer_lcore == lcore && association_is_fit(association))
			return association;
	association = dial_association(streams, name, lcore);
	if (neighbours_find(streams->neighbours, name) == NULL)
		association_fail(association, "is not a neighbour of this node");
	return association;
}

static bool precedes(uint32_t serial, uint32_t other)
{
	return (int32_t)(serial - other) < 0;
}

uint32_t peer_oldest_serial(const struct streams *streams, const char *name, unsigned int lcore,
			    uint32_t newest)
{
	uint32_t oldest = newest;

	for (const struct association *each = first_with(streams, name); each != NULL;
	     each = TAILQ_NEXT(each, peer_link))
		if (each->initiator && each->peer_lcore == lcore &&
		    precedes(each->parties.serial, oldest))
			oldest = each->parties.serial;
	return oldest;
}

/* The offer says nothing of what we opened. If the peer has given that up, a packet finds out. */
static void review(struct association *other, const struct association *admitted)
{
	bool same_lcores = other->peer_lcore == admitted->peer_lcore;

	if (other->peer_incarnation != admitted->peer_incarnation)
		association_fail(other, "has restarted");
	else if (same_lcores && other->initiator)
		failover_ack_now(other);
	else if (same_lcores && precedes(other->parties.serial, admitted->parties.oldest))
		association_fail(other, "has given this node up");
}

void peer_admit(struct association *association)
{
	struct association *each = first_with(association->streams, association_peer(association));

	for (struct association *next; each != NULL; each = next) {
		next = TAILQ_NEXT(each, peer_link);
		if (each->keyed)
			review(each, association);
	}
	peer_enlist(association);
}

static void on_neighbour(struct neighbour_watch *watch, const struct neighbour *neighbour,
			 bool present)
{
	struct streams *streams = CONTAINER_OF(watch, struct streams, watch);
	struct association *next;

	for (struct association *each = first_with(streams, neighbour->name); each; each = next) {
		next = TAILQ_NEXT(each, peer_link);
		if (present) {
			dial_missing_paths(each);
		} else if (!each->keyed || each->peer_incarnation == neighbour->incarnation) {
			reunion_expect(each);
			association_fail(each, "has gone");
		}
	}
	if (present)
		reunion_hold(streams, neighbour);
}

static struct streams *listen_on(struct net *net, struct tcp *tcp, struct neighbours *neighbours,
				 const struct secret *cluster_key, uint16_t tcp_port)
{
	struct streams *streams = NEW(struct streams);

	handshake_prepare();
	streams->net = net;
	streams->loop = net_loop(net);
	streams->tcp = tcp;
	streams->neighbours = neighbours;
	streams->keys.first = *cluster_key;
	streams->counters = counters_of(&streams->loop->counters, &stream_counters);
	TAILQ_INIT(&streams->strangers);
	streams->tcp_port = tcp_port;
	streams->listener = tcp_listen(tcp, tcp_port + net_lcore(net), admit_connection, streams);
	streams->watch.changed = on_neighbour;
	neighbours_watch(neighbours, &streams->watch);
	return streams;
}

struct streams *streams_new(struct net *net, struct tcp *tcp, struct neighbours *neighbours,
			    const struct secret *cluster_key)
{
	return listen_on(net, tcp, neighbours, cluster_key, STREAM_TCP_PORT);
}

struct streams *streams_new_adjacent(struct net *net, struct tcp *tcp, struct neighbours *adjacent,
				     const struct secret *cluster_key)
{
	return listen_on(net, tcp, adjacent, cluster_key, STREAM_ADJACENT_TCP_PORT);
}

void streams_set_keys(struct streams *streams, const struct keyring *keys)
{
	streams->keys = *keys;
}

void streams_free(struct streams *streams)
{
	struct association *association, *next_association;
	struct path *path, *next_path;

	HASH_ITER(hh, streams->associations, association, next_association)
		association_free(association);
	TAILQ_FOREACH_SAFE(path, &streams->strangers, link, next_path)
		path_close(path, mpa_abort);
	neighbours_unwatch(streams->neighbours, &streams->watch);
	tcp_unlisten(streams->listener);
	reunions_release(streams);
	keyring_wipe(&streams->keys);
	free(streams);
}

void streams_serve(struct streams *streams, enum stream_service service,
		   void (*accept)(void *context, struct stream *stream), void *context)
{
	streams->services[service] = (struct service){accept, context};
}

static struct path_report report_path(const struct path *path)
{
	static const char *const states[] = {
		[PATH_OPENING] = "opening",
		[PATH_UP] = "up",
		[PATH_SILENT] = "silent",
	};

	return (struct path_report){
		.port = path->endpoint.port,
		.address = path->endpoint.address,
		.in_udp = tcp_peer(mpa_tcp(path->mpa))->in_udp,
		.state = states[path->state],
		.tcp = tcp_info(mpa_tcp(path->mpa)),
		.received = path->received,
	};
}

void streams_report(const struct streams *streams,
		    void (*each)(void *context, const struct association_report *report),
		    void *context)
{
	struct association *association, *next;
	const struct path *path;

	HASH_ITER(hh, streams->associations, association, next) {
		if (association->peer == NULL)
			continue;

		struct association_report report = {
			.peer = association->peer->name,
			.peer_lcore = association->peer_lcore,
			.stream_count = HASH_COUNT(association->by_id),
		};

		TAILQ_FOREACH(path, &association->paths, link)
			if (!path->unproven && report.path_count < ARRAY_SIZE(report.paths))
				report.paths[report.path_count++] = report_path(path);
		each(context, &report);
	}
}
