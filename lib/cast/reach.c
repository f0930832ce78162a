#include "cast/reach.h"

#include "base/memory.h"

#define ETHERNET_MTU 1500 /* while no member has a link that says otherwise */
#define ONE_TREE_BYTES \
	(UINT64_C(1) << 20) /* more trees would take longer to set up than they save */
#define RAIL_SLOWER_AT_MOST 4

static struct route_group group_of(const struct cast_request *request)
{
	return (struct route_group){request->members, request->member_count};
}

static void add_ports(struct reach *reach, const struct casts *casts,
		      const struct cast_request *request, const size_t *reached)
{
	struct route_group group = group_of(request);
	uint16_t mapped_mtus[PORTS_MAX] = {0};
	bool asked = casts->routes == NULL;

	for (unsigned int port = 0; port < net_port_count(casts->net); port++) {
		if (reached[port] < reach->present) {
			if (!asked)
				route_find_rails(casts->routes, &group, mapped_mtus);
			asked = true;
			if (mapped_mtus[port] == 0)
				continue;
			reach->mtu = MIN(reach->mtu, mapped_mtus[port]);
		}
		if (reach->port_count < LANES_MAX)
			reach->ports[reach->port_count++] = port;
	}
}

/* `reached` counts how many members in a row each port reaches. */
static void count_members(struct reach *reach, const struct casts *casts,
			  const struct cast_request *request, size_t *reached)
{
	for (size_t i = 0; i < request->member_count; i++) {
		const struct neighbour *member =
			neighbours_find(casts->neighbours, request->members[i]);

		if (member == NULL)
			continue;
		for (unsigned int j = 0; j < member->link_count; j++) {
			const struct neighbour_link *link = &member->links[j];

			/* Lines carry only streams, which cut blocks up as they need. */
			if (endpoint_is_routed(&link->endpoint))
				continue;
			if (reached[link->endpoint.port] == reach->present)
				reached[link->endpoint.port]++;
			reach->mtu = MIN(reach->mtu, link->mtu);
		}
		reach->present++;
	}
}

static void on_trees_changed(void *context)
{
	cast_kick(context);
}

/*
 * A rail that reaches every member also carries their acknowledgements. Filling a slow one delays
 * those, and costs the trees more than it adds. So it must be known to be about as fast.
 */
static void leave_slow_rails(struct reach *reach, const struct net *net)
{
	uint64_t least_bps = route_lanes_rate_bps(reach->trees) / RAIL_SLOWER_AT_MOST;
	size_t kept = 0;

	for (size_t i = 0; i < reach->port_count; i++)
		if (net_port_rate_bps(net, reach->ports[i]) >= MAX(least_bps, 1))
			reach->ports[kept++] = reach->ports[i];
	reach->port_count = kept;
}

static void add_trees(struct reach *reach, const struct casts *casts,
		      const struct cast_request *request, struct cast *cast)
{
	struct route_lanes_request wanted = {
		.group = group_of(request),
		.limit = request->length <= ONE_TREE_BYTES ? 1 : LANES_MAX - reach->port_count,
		.changed = on_trees_changed,
		.context = cast,
	};

	if (casts->routes == NULL || reach->port_count == LANES_MAX)
		return;
	reach->trees = route_lanes_open(casts->routes, &wanted);
	if (reach->trees == NULL)
		return;
	leave_slow_rails(reach, casts->net);
	reach->tree_count = route_lanes_count(reach->trees);
	reach->mtu = MIN(reach->mtu, route_lanes_mtu(reach->trees));
}

struct reach reach_survey(const struct casts *casts, const struct cast_request *request,
			  struct cast *cast)
{
	struct reach reach = {.mtu = SIZE_MAX};
	size_t reached[PORTS_MAX] = {0};

	count_members(&reach, casts, request, reached);
	reach.relayed = request->unicast || reach.present < 2 || request->length <= SMALL_BYTES;
	if (!reach.relayed)
		add_ports(&reach, casts, request, reached);
	if (reach.mtu == SIZE_MAX)
		reach.mtu = ETHERNET_MTU;
	if (!reach.relayed)
		add_trees(&reach, casts, request, cast);
	return reach;
}

uint32_t *reach_order(const struct casts *casts, const struct cast_request *request)
{
	uint32_t *order = NEW_ARRAY(uint32_t, request->member_count);
	struct route_group group = group_of(request);

	if (casts->routes == NULL || !route_arrange(casts->routes, &group, order)) {
		for (size_t i = 0; i < request->member_count; i++)
			order[i] = i;
	}
	return order;
}
