#include "tunnel/entrances.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/memory.h"
#include "tunnel/host_socket.h"

static int listen_on(const struct socket_address *address, const struct entrances *before)
{
	for (size_t i = 0; before != NULL && i < before->count; i++) {
		const struct socket_address *old = &before->pipeline->tunnels[i].listen;

		if (old->address == address->address && old->port == address->port)
			return fcntl(before->fds[i], F_DUPFD_CLOEXEC, 0);
	}
	return host_socket_listen(address);
}

struct entrances *entrances_open(const struct pipeline *pipeline, const struct entrances *before,
				 struct error *error)
{
	struct entrances *entrances =
		memory_zeroed(1, sizeof(*entrances) + pipeline->tunnel_count * sizeof(int));

	entrances->pipeline = pipeline;
	for (size_t i = 0; i < pipeline->tunnel_count; i++, entrances->count++) {
		const struct pipeline_tunnel *tunnel = &pipeline->tunnels[i];

		entrances->fds[i] = listen_on(&tunnel->listen, before);
		if (entrances->fds[i] < 0) {
			error_errno(error, "cannot listen on TCP port %u", tunnel->listen.port);
			pipeline_blame(pipeline, &tunnel->section, "listen", error);
			entrances_close(entrances);
			return NULL;
		}
	}
	return entrances;
}

void entrances_close(struct entrances *entrances)
{
	for (size_t i = 0; i < entrances->count; i++)
		close(entrances->fds[i]);
	free(entrances);
}
