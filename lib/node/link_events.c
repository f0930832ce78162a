#include "node/link_events.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "net/stack.h"

struct link_events {
	struct node *node;
	struct watch watch;
};

static void check_links(struct lcore *lcore, void *context UNUSED)
{
	const struct node *node = lcore->node;

	for (unsigned int port = 0; port < node->port_count; port++)
		if (node->pipeline->lcores[lcore->index].receives[port])
			net_check_link(lcore->net, port);
}

/* The drivers are asked, so the events need no reading, and it doesn't matter if some are lost. */
static void on_events(void *context, uint32_t ready UNUSED)
{
	struct link_events *events = context;

	while (recv(events->watch.fd, NULL, 0, MSG_TRUNC) > 0)
		continue;
	for (unsigned int i = 0; i < events->node->lcore_count; i++)
		node_call(&events->node->lcores[i], check_links, NULL, NULL);
}

struct link_events *link_events_open(struct node *node, struct reactor *control,
				     struct error *error)
{
	const struct sockaddr_nl groups = {.nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0 || bind(fd, (const struct sockaddr *)&groups, sizeof(groups)) < 0) {
		error_errno(error, "cannot watch the host's interfaces");
		close(fd);
		return NULL;
	}

	struct link_events *events = NEW(struct link_events);

	events->node = node;
	watch_init(&events->watch, control, fd, on_events, events);
	watch_set(&events->watch, EPOLLIN);
	return events;
}

void link_events_close(struct link_events *events)
{
	watch_set(&events->watch, 0);
	close(events->watch.fd);
	free(events);
}
