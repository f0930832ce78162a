#include "tunnel/tunnel.h"

#include <errno.h>

#include "base/memory.h"
#include "tunnel/host_socket.h"
#include "tunnel/splice.h"

/* With no descriptor left, a listener stays readable, and would keep the lcore spinning. */
#define ACCEPT_RETRY_NS (100 * MILLISECOND_NS)

static const struct counter_table tunnel_counters = COUNTER_TABLE("tunnel", TUNNEL_COUNTERS);

struct entrance {
	struct splices *splices;
	const struct pipeline_tunnel *tunnel;
	struct watch socket;
	struct timer retry;
};

struct tunnels {
	struct splices splices;
	unsigned int lcore;
	struct entrance *entrances;
	size_t entrance_count;
};

static void await_connections(void *context)
{
	watch_set(&((struct entrance *)context)->socket, EPOLLIN);
}

static void accept_connection(void *context, uint32_t events UNUSED)
{
	struct entrance *entrance = context;
	int fd = host_socket_accept(entrance->socket.fd);

	if (fd >= 0) {
		splice_from_socket(entrance->splices, fd, entrance->tunnel);
	} else if (errno != EAGAIN && errno != ECONNABORTED) {
		watch_set(&entrance->socket, 0);
		timer_set_after(&entrance->retry, ACCEPT_RETRY_NS);
	}
}

static void serve_entrance(struct tunnels *tunnels, const struct pipeline_tunnel *tunnel, int fd)
{
	struct splices *splices = &tunnels->splices;
	struct entrance *entrance = &tunnels->entrances[tunnels->entrance_count++];

	*entrance = (struct entrance){.splices = splices, .tunnel = tunnel};
	watch_init(&entrance->socket, splices->reactor, fd, accept_connection, entrance);
	timer_init(&entrance->retry, splices->loop->timers, await_connections, entrance);
	await_connections(entrance);
}

static void leave_entrances(struct tunnels *tunnels)
{
	for (size_t i = 0; i < tunnels->entrance_count; i++) {
		timer_cancel(&tunnels->entrances[i].retry);
		watch_set(&tunnels->entrances[i].socket, 0);
	}
	free(tunnels->entrances);
	tunnels->entrance_count = 0;
}

void tunnels_update(struct tunnels *tunnels, const struct entrances *entrances)
{
	const struct pipeline *pipeline = entrances->pipeline;

	leave_entrances(tunnels);
	tunnels->splices.pipeline = pipeline;
	tunnels->entrances = NEW_ARRAY(struct entrance, entrances->count);
	for (size_t i = 0; i < entrances->count; i++)
		if (stage_lcore(&pipeline->stages, STAGE_STREAM, i) == tunnels->lcore)
			serve_entrance(tunnels, &pipeline->tunnels[i], entrances->fds[i]);
}

struct tunnels *tunnels_new(struct net *net, struct streams *streams, struct reactor *reactor)
{
	struct tunnels *tunnels = NEW(struct tunnels);
	struct splices *splices = &tunnels->splices;

	tunnels->lcore = net_lcore(net);
	splices->loop = net_loop(net);
	splices->reactor = reactor;
	splices->streams = streams;
	splices->counters = counters_of(&splices->loop->counters, &tunnel_counters);
	streams_serve(streams, SERVICE_TUNNEL, splice_from_stream, splices);
	return tunnels;
}

void tunnels_free(struct tunnels *tunnels)
{
	leave_entrances(tunnels);
	splices_reset(&tunnels->splices, "weftd was stopped");
	streams_serve(tunnels->splices.streams, SERVICE_TUNNEL, NULL, NULL);
	free(tunnels);
}
