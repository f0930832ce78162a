#include "tunnel/tunnel.h"

#include <errno.h>
#include <unistd.h>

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

static bool open_entrance(struct tunnels *tunnels, const struct pipeline_tunnel *tunnel,
			  struct error *error)
{
	struct splices *splices = &tunnels->splices;
	int fd = host_socket_listen(&tunnel->listen);

	if (fd < 0)
		return error_errno(error, "cannot listen on TCP port %u", tunnel->listen.port);

	struct entrance *entrance = &tunnels->entrances[tunnels->entrance_count++];

	*entrance = (struct entrance){.splices = splices, .tunnel = tunnel};
	watch_init(&entrance->socket, splices->reactor, fd, accept_connection, entrance);
	timer_init(&entrance->retry, splices->loop->timers, await_connections, entrance);
	await_connections(entrance);
	return true;
}

struct tunnels *tunnels_new(struct net *net, struct streams *streams, struct reactor *reactor,
			    const struct pipeline *pipeline, struct error *error)
{
	struct tunnels *tunnels = NEW(struct tunnels);
	struct splices *splices = &tunnels->splices;

	splices->loop = net_loop(net);
	splices->reactor = reactor;
	splices->streams = streams;
	splices->pipeline = pipeline;
	splices->counters = counters_of(&splices->loop->counters, &tunnel_counters);
	tunnels->entrances = NEW_ARRAY(struct entrance, pipeline->tunnel_count);
	streams_serve(streams, SERVICE_TUNNEL, splice_from_stream, splices);
	for (size_t i = net_owner(net); i < pipeline->tunnel_count; i += net_owner_count(net)) {
		if (!open_entrance(tunnels, &pipeline->tunnels[i], error)) {
			pipeline_blame(pipeline, &pipeline->tunnels[i].section, "listen", error);
			tunnels_free(tunnels);
			return NULL;
		}
	}
	return tunnels;
}

void tunnels_free(struct tunnels *tunnels)
{
	for (size_t i = 0; i < tunnels->entrance_count; i++) {
		struct entrance *entrance = &tunnels->entrances[i];

		timer_cancel(&entrance->retry);
		watch_set(&entrance->socket, 0);
		close(entrance->socket.fd);
	}
	splices_reset(&tunnels->splices, "weftd was stopped");
	streams_serve(tunnels->splices.streams, SERVICE_TUNNEL, NULL, NULL);
	free(tunnels->entrances);
	free(tunnels);
}
