/* Hands packets and calls to the node's other lcores. */
#include "base/memory.h"
#include "net/internal.h"

/* An lcore that has stalled must not tie up every buffer that the others need. */
#define INCOMING_MAX 4096

/* What one burst held for another lcore. It has a reference to each mbuf. */
struct crossing {
	struct task task;
	struct net *to;
	unsigned int count;
	struct {
		packet_fn *handle;
		struct packet packet;
	} items[NET_BURST];
};

struct call {
	struct task task;
	struct net *to;
	port_fn *function;
	unsigned int port;
	rte_be32_t address;
};

static void arrive(struct task *task)
{
	struct crossing *crossing = CONTAINER_OF(task, struct crossing, task);
	struct net *net = crossing->to;

	for (unsigned int i = 0; i < crossing->count; i++) {
		if (!net->stack->stopped)
			crossing->items[i].handle(net, &crossing->items[i].packet);
		rte_pktmbuf_free(crossing->items[i].packet.mbuf);
	}
	net->incoming -= crossing->count;
	free(crossing);
	crossing_flush(net);
}

void crossing_deliver(struct net *net, unsigned int lcore, packet_fn *handle,
		      const struct packet *packet)
{
	struct net *to = net->stack->nets[lcore];

	if (to == net) {
		handle(net, packet);
		return;
	}
	if (to->incoming >= INCOMING_MAX) {
		net->counters[NET_DROP_LCORE_BUSY]++;
		return;
	}
	if (net->outgoing[lcore] != NULL && net->outgoing[lcore]->count == NET_BURST)
		crossing_flush(net);
	if (net->outgoing[lcore] == NULL) {
		net->outgoing[lcore] = memory_raw(sizeof(struct crossing));
		net->outgoing[lcore]->to = to;
		net->outgoing[lcore]->count = 0;
	}

	struct crossing *crossing = net->outgoing[lcore];

	rte_pktmbuf_refcnt_update(packet->mbuf, 1);
	crossing->items[crossing->count].handle = handle;
	crossing->items[crossing->count++].packet = *packet;
	net->counters[NET_CROSSED]++;
}

void crossing_flush(struct net *net)
{
	for (unsigned int lcore = 0; lcore < net->stack->config.lcore_count; lcore++) {
		struct crossing *crossing = net->outgoing[lcore];

		if (crossing == NULL)
			continue;
		net->outgoing[lcore] = NULL;
		crossing->to->incoming += crossing->count;
		task_post(crossing->to->loop->executor, &crossing->task, arrive);
	}
}

static void make_call(struct task *task)
{
	struct call *call = CONTAINER_OF(task, struct call, task);

	if (!call->to->stack->stopped)
		call->function(call->to, call->port, call->address);
	free(call);
}

void crossing_call(struct net *net, struct net *to, port_fn *function, unsigned int port,
		   rte_be32_t address)
{
	if (to == net) {
		function(net, port, address);
		return;
	}

	struct call *call = NEW(struct call);

	*call = (struct call){.to = to, .function = function, .port = port, .address = address};
	task_post(to->loop->executor, &call->task, make_call);
}
