#include "node/change.h"

#include "base/memory.h"
#include "iwarp/rping.h"
#include "net/hello.h"
#include "node/folders.h"
#include "node/roster.h"
#include "transfer/transfer.h"
#include "tunnel/tunnel.h"

struct change {
	const struct pipeline *before;
	const struct pipeline *after;
	struct entrances *old_entrances;
	struct keyring keys;
	void (*done)(void *context);
	void *context;
};

static bool is_same_listener(const struct pipeline_iwarp *a, const struct pipeline_iwarp *b)
{
	return strcmp(a->section.name, b->section.name) == 0 &&
	       a->listen.address == b->listen.address && a->listen.port == b->listen.port &&
	       a->markers == b->markers;
}

static struct rping_server *open_listener(struct lcore *lcore, const struct pipeline_iwarp *iwarp)
{
	struct rping_listen listen = {
		.name = iwarp->section.name,
		.address = iwarp->listen.address,
		.tcp_port = iwarp->listen.port,
		.markers = iwarp->markers,
	};

	if (net_tcp_owner(lcore->net, listen.tcp_port) != lcore->index)
		return NULL;
	return rping_serve(lcore->net, lcore->tcp, &listen);
}

void lcore_set_listeners(struct lcore *lcore, const struct pipeline *before,
			 const struct pipeline *after)
{
	size_t count = after != NULL ? after->iwarp_count : 0;
	struct rping_server **listeners =
		count > 0 ? NEW_ARRAY(struct rping_server *, count) : NULL;

	for (size_t old = 0; before != NULL && old < before->iwarp_count; old++) {
		size_t i = 0;

		while (i < count && !is_same_listener(&before->iwarps[old], &after->iwarps[i]))
			i++;
		if (i < count)
			listeners[i] = lcore->listeners[old];
		else if (lcore->listeners[old] != NULL)
			rping_server_free(lcore->listeners[old]);
	}
	for (size_t i = 0; i < count; i++)
		if (listeners[i] == NULL)
			listeners[i] = open_listener(lcore, &after->iwarps[i]);
	free(lcore->listeners);
	lcore->listeners = listeners;
}

void lcore_set_keys(struct lcore *lcore, const struct keyring *keys)
{
	streams_set_keys(lcore->adjacent_streams, keys);
	streams_set_keys(lcore->streams, keys);
	if (lcore->index == 0)
		hellos_set_keys(lcore->node->hellos, keys);
}

void node_set_peers(struct node *node, const struct pipeline *pipeline)
{
	const struct address_list *listed = &pipeline->node.peers;
	struct hello_peer peers[PIPELINE_PEERS_MAX];

	static_assert(PIPELINE_PEERS_MAX <= HELLO_PEERS_MAX, "every listed peer is greeted");
	for (size_t i = 0; i < listed->count; i++)
		peers[i] = (struct hello_peer){listed->addresses[i].address,
					       listed->addresses[i].port};
	hellos_set_peers(node->hellos, peers, listed->count);
}

static void change_lcore(struct lcore *lcore, void *context)
{
	const struct change *change = context;
	const struct pipeline *pipeline = change->after;
	struct node *node = lcore->node;

	lcore_set_keys(lcore, &change->keys);
	lcore_set_listeners(lcore, change->before, pipeline);
	transfers_move_inbox(lcore->transfers, pipeline->inbox.path, pipeline->inbox.mode);
	tunnels_update(lcore->tunnels, node->entrances);
	if (lcore->index == 0) {
		node_set_peers(node, pipeline);
		roster_set_key(node->roster, &change->keys.first);
	}
}

static void finish(void *context)
{
	struct change *change = context;

	entrances_close(change->old_entrances);
	keyring_wipe(&change->keys);
	change->done(change->context);
	free(change);
}

bool node_change(struct node *node, struct pipeline *pipeline, const struct keyring *keys,
		 void (*done)(void *context), void *context, struct error *error)
{
	struct entrances *entrances = entrances_open(pipeline, node->entrances, error);

	if (entrances == NULL)
		return false;
	/* Last of all that can fail, since it is not undone. */
	if (!folders_make_inbox(pipeline, error)) {
		entrances_close(entrances);
		return false;
	}

	struct change *change = NEW(struct change);

	*change = (struct change){node->pipeline, pipeline, node->entrances, *keys, done, context};
	node->pipeline = pipeline;
	node->entrances = entrances;
	node_visit(node, change_lcore, finish, change);
	return true;
}
