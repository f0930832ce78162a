#include "node/simulated.h"

#include "base/memory.h"
#include "net/stack.h"
#include "transfer/transfer.h"

struct simulated_loop {
	struct loop loop;
	struct timed_executor executor;
};

struct simulated_disk {
	struct timed_executor executor;
	LIST_ENTRY(simulated_disk) link;
};

struct simulated_node {
	struct node *node;
	struct timers *timers;
	struct net *pollers[PORTS_MAX];
	struct disks disks;
	LIST_HEAD(, simulated_disk) open_disks;
	uint64_t disk_cost_ns;
	bool stopping;
	bool stopped;
	size_t loop_count;
	struct simulated_loop loops[]; /* the lcores', then the control loop */
};

static struct executor *open_disk(struct disks *disks)
{
	struct simulated_node *simulated = CONTAINER_OF(disks, struct simulated_node, disks);
	struct simulated_disk *disk = NEW(struct simulated_disk);

	timed_executor_init(&disk->executor, simulated->timers, simulated->disk_cost_ns);
	LIST_INSERT_HEAD(&simulated->open_disks, disk, link);
	return &disk->executor.executor;
}

static void close_disk(struct disks *disks UNUSED, struct executor *executor)
{
	struct simulated_disk *disk =
		CONTAINER_OF(executor, struct simulated_disk, executor.executor);

	LIST_REMOVE(disk, link);
	free(disk);
}

void simulated_node_set_disk(struct simulated_node *simulated, uint64_t cost_ns)
{
	struct simulated_disk *disk;

	simulated->disk_cost_ns = cost_ns;
	LIST_FOREACH(disk, &simulated->open_disks, link)
		disk->executor.cost_ns = cost_ns;
}

static struct net *poller_of(const struct node *node, unsigned int port)
{
	return node->lcores[pipeline_port_lcore(node->pipeline, port)].net;
}

void simulated_node_wake(struct simulated_node *simulated, unsigned int port)
{
	while (net_poll(simulated->pollers[port], port) > 0)
		continue;
}

void simulated_node_check_link(struct simulated_node *simulated, unsigned int port)
{
	net_check_link(simulated->pollers[port], port);
}

static void drain(void *context)
{
	struct simulated_node *simulated = context;

	for (bool any = true; any;) {
		any = false;
		for (size_t i = 0; i < simulated->loop_count; i++)
			any |= timed_executor_drain(&simulated->loops[i].executor);
	}
}

static void init_loops(struct simulated_node *simulated, const struct simulated_setup *setup)
{
	struct random seeds = random_seeded(setup->seed);

	for (size_t i = 0; i < simulated->loop_count; i++) {
		struct simulated_loop *loop = &simulated->loops[i];

		timed_executor_init(&loop->executor, setup->timers, 0);
		loop->loop = (struct loop){
			.timers = setup->timers,
			.executor = &loop->executor.executor,
			.log = setup->log,
			.random = random_seeded(random_u64(&seeds)),
		};
	}
}

struct simulated_node *simulated_node_new(const struct simulated_setup *setup, struct error *error)
{
	size_t lcores = setup->pipeline->lcore_count;
	struct simulated_node *simulated =
		memory_zeroed(1, sizeof(*simulated) + (lcores + 1) * sizeof(simulated->loops[0]));
	struct node_setup node = {
		.pipeline = setup->pipeline,
		.key = setup->key,
		.pools = setup->pools,
		.control = &simulated->loops[lcores].loop,
		.disks = &simulated->disks,
		.simulated = true,
		.skip_sync = setup->skip_sync,
		.drain = drain,
		.context = simulated,
	};

	simulated->timers = setup->timers;
	simulated->disks = (struct disks){open_disk, close_disk};
	simulated->disk_cost_ns = SIMULATED_DISK_COST_NS;
	simulated->loop_count = lcores + 1;
	init_loops(simulated, setup);
	memcpy(node.ports, setup->ports, sizeof(node.ports));
	for (size_t i = 0; i < lcores; i++)
		node.loops[i] = &simulated->loops[i].loop;
	simulated->node = node_new(&node, error);
	if (simulated->node == NULL) {
		simulated_node_free(simulated);
		return NULL;
	}
	for (unsigned int port = 0; port < simulated->node->port_count; port++)
		simulated->pollers[port] = poller_of(simulated->node, port);
	return simulated;
}

static void note_stopped(void *context)
{
	((struct simulated_node *)context)->stopped = true;
}

void simulated_node_stop(struct simulated_node *simulated)
{
	if (!simulated->stopping)
		node_stop(simulated->node, "the node was stopped", note_stopped, simulated);
	simulated->stopping = true;
}

bool simulated_node_stopped(const struct simulated_node *simulated)
{
	return simulated->stopped;
}

void simulated_node_free(struct simulated_node *simulated)
{
	if (simulated->node != NULL)
		node_free(simulated->node);
	for (size_t i = 0; i < simulated->loop_count; i++)
		counters_release(&simulated->loops[i].loop.counters);
	free(simulated);
}

struct node *simulated_node_get(const struct simulated_node *simulated)
{
	return simulated->node;
}
