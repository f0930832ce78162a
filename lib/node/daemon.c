#include "node/daemon.h"

#include <unistd.h>

#include "base/memory.h"
#include "control/socket_group.h"
#include "drivers/open.h"
#include "node/disk_threads.h"
#include "node/folders.h"
#include "node/key_files.h"
#include "node/link_events.h"
#include "port/eal.h"

struct daemon {
	struct node_setup setup;
	struct reactor *reactor;
	struct loop control;
	int state_lock;
	bool eal_runs;
	size_t port_count; /* that are open */
	struct poller *pollers;
	size_t poller_count; /* likewise */
	struct node *node;
	struct link_events *link_events;
	struct reloader *reloader;
};

static bool check_cpu(int cpu, struct error *error)
{
	cpu_set_t allowed;
	int last = CPU_SETSIZE - 1;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	while (!CPU_ISSET(last, &allowed))
		last--;
	return CPU_ISSET(cpu, &allowed) ||
	       error_set(error,
			 "CPU %d is not among the %d that this process may use, up to CPU %d", cpu,
			 CPU_COUNT(&allowed), last);
}

static bool check_cpus(const struct pipeline *pipeline, struct error *error)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &pipeline->node.cores) && !check_cpu(cpu, error))
			return pipeline_blame(pipeline, &pipeline->node.section, "cores", error);
	for (size_t i = 0; i < pipeline->lcore_count; i++) {
		const struct pipeline_lcore *lcore = &pipeline->lcores[i];

		/* A CPU that the kernel has isolated is in no inherited mask, and may be pinned. */
		if (lcore->cpu >= sysconf(_SC_NPROCESSORS_CONF) && !check_cpu(lcore->cpu, error))
			return pipeline_blame(pipeline, &lcore->section, NULL, error);
	}
	return true;
}

static bool check_port(const struct pipeline *pipeline, size_t index, struct error *error)
{
	struct port_config config = node_port_config(pipeline, index, NULL);
	const char *driver = driver_check(&config, error);

	if (driver == NULL)
		return pipeline_blame(pipeline, &pipeline->ports[index].section, "device", error);
	for (size_t i = 0; i < pipeline->tree_count && strcmp(driver, "socket") == 0; i++) {
		if (pipeline->trees[i].from != index)
			continue;
		error_set(error,
			  "port \"%s\" shares the host's address, and so receives only weft's own "
			  "traffic; give it an address of its own",
			  config.name);
		return pipeline_blame(pipeline, &pipeline->trees[i].section, "from", error);
	}
	return true;
}

bool daemon_check(struct pipeline *pipeline, struct error *error)
{
	struct keyring keys;
	bool loaded = key_files_load(pipeline, &keys, error);

	keyring_wipe(&keys);
	if (!loaded)
		return false;
	if (pipeline->node.group != NULL && !socket_group_check(pipeline->node.group, error))
		return pipeline_blame(pipeline, &pipeline->node.section, "group", error);
	for (size_t i = 0; i < pipeline->port_count; i++)
		if (!check_port(pipeline, i, error))
			return false;
	return check_cpus(pipeline, error) && folders_check(pipeline, error);
}

static bool start_dpdk(struct daemon *daemon, const struct daemon_setup *setup, struct error *error)
{
	const struct pipeline *pipeline = setup->pipeline;
	size_t small = pipeline->pools[PIPELINE_POOL_SMALL].size;
	size_t large = pipeline->pools[PIPELINE_POOL_LARGE].size;
	const char *cards[PORTS_MAX];
	struct eal_config eal = {
		.cards = cards,
		.pool_bytes = small + large,
		.log = setup->log,
		.arguments = setup->eal_arguments,
		.argument_count = setup->eal_argument_count,
	};
	const cpu_set_t *cores = &pipeline->node.cores;

	if (CPU_COUNT(cores) > 0 && sched_setaffinity(0, sizeof(*cores), cores) < 0)
		return error_errno(error, "cannot move to the node's cores");
	for (size_t i = 0; i < pipeline->port_count; i++)
		if (driver_needs_pci(pipeline->ports[i].device))
			cards[eal.card_count++] = pipeline->ports[i].device;
	daemon->eal_runs = eal_start(&eal, error);
	return daemon->eal_runs && (daemon->setup.pools = pools_new(small, large, error)) != NULL;
}

static size_t lcores_for(const struct pipeline *pipeline, uint64_t rate_bps)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	return pipeline_lcores_follow_links(pipeline)
		       ? pipeline_lcores_for(rate_bps, (size_t)CPU_COUNT(&allowed))
		       : pipeline->lcore_count;
}

/* A card tells its speed only once it is open, so it gets queues for as many as there could be. */
static bool open_ports(struct daemon *daemon, struct pipeline *pipeline, struct error *error)
{
	uint64_t rate_bps = 0;

	for (size_t i = 0; i < pipeline->port_count; i++, daemon->port_count++) {
		struct port_config config = node_port_config(pipeline, i, daemon->setup.pools);

		config.send_queues = (unsigned int)lcores_for(pipeline, UINT64_MAX);
		daemon->setup.ports[i] = driver_open(&config, error);
		if (daemon->setup.ports[i] == NULL)
			return pipeline_blame(pipeline, &pipeline->ports[i].section, "device",
					      error);
		rate_bps += daemon->setup.ports[i]->hardware_bps;
	}
	if (pipeline_lcores_follow_links(pipeline))
		pipeline_deal_lcores(pipeline, lcores_for(pipeline, rate_bps));
	return true;
}

static void drain(void *context)
{
	struct daemon *daemon = context;

	for (size_t tasks = 1; tasks > 0;) {
		tasks = mailbox_run(&daemon->reactor->mailbox);
		for (size_t i = 0; i < daemon->poller_count; i++)
			tasks += mailbox_run(&daemon->pollers[i].reactor.mailbox);
	}
}

static bool build_node(struct daemon *daemon, const struct daemon_setup *given, struct error *error)
{
	struct node_setup *setup = &daemon->setup;
	struct keyring keys;

	daemon->pollers = NEW_ARRAY(struct poller, setup->pipeline->lcore_count);
	for (size_t i = 0; i < setup->pipeline->lcore_count; i++, daemon->poller_count++) {
		if (!poller_open(&daemon->pollers[i], daemon->control.log, error))
			return false;
		setup->loops[i] = &daemon->pollers[i].loop;
		setup->reactors[i] = &daemon->pollers[i].reactor;
	}
	setup->disks = disk_threads_new(given->log, error);
	if (setup->disks != NULL && key_files_load(setup->pipeline, &keys, error)) {
		setup->key = keys.first;
		setup->second_key = keys.has_second ? &keys.second : NULL;
		daemon->node = node_new(setup, error);
		setup->second_key = NULL;
	}
	if (daemon->node != NULL) {
		daemon->reloader = reloader_new(daemon->node, daemon->pollers, &keys, given->source,
						given->source_context);
		daemon->node->reloader = daemon->reloader;
	}
	keyring_wipe(&keys);
	secret_wipe(&setup->key);
	return daemon->node != NULL;
}

static bool start_lcores(struct daemon *daemon, struct error *error)
{
	const struct pipeline *pipeline = daemon->setup.pipeline;

	for (size_t i = 0; i < daemon->poller_count; i++)
		if (!poller_start(&daemon->pollers[i], &daemon->node->lcores[i], error))
			return pipeline_blame(pipeline, &pipeline->lcores[i].section, NULL, error);
	daemon->link_events = link_events_open(daemon->node, daemon->reactor, error);
	return daemon->link_events != NULL;
}

struct daemon *daemon_start(const struct daemon_setup *setup, struct error *error)
{
	struct daemon *daemon = NEW(struct daemon);

	daemon->reactor = setup->control;
	daemon->control = reactor_loop(setup->control, setup->log);
	daemon->setup = (struct node_setup){
		.pipeline = setup->pipeline,
		.control = &daemon->control,
		.drain = drain,
		.context = daemon,
	};
	daemon->state_lock = folders_claim(setup->pipeline, error);
	if (daemon->state_lock >= 0 && start_dpdk(daemon, setup, error) &&
	    open_ports(daemon, setup->pipeline, error) && build_node(daemon, setup, error) &&
	    start_lcores(daemon, error))
		return daemon;
	daemon_free(daemon);
	return NULL;
}

struct node *daemon_node(const struct daemon *daemon)
{
	return daemon->node;
}

size_t daemon_free(struct daemon *daemon)
{
	struct node_setup *setup = &daemon->setup;
	size_t lost = 0;

	if (daemon->link_events != NULL)
		link_events_close(daemon->link_events);
	for (size_t i = 0; i < daemon->poller_count; i++)
		poller_stop(&daemon->pollers[i]);
	if (daemon->node != NULL) {
		node_free(daemon->node);
		reloader_free(daemon->reloader);
	}
	if (setup->disks != NULL)
		disk_threads_free(setup->disks);
	for (size_t i = 0; i < daemon->poller_count; i++)
		poller_close(&daemon->pollers[i]);
	for (size_t i = 0; i < daemon->port_count; i++)
		setup->ports[i]->driver->close(setup->ports[i]);
	if (setup->pools != NULL)
		lost = node_free_pools(setup->pools);
	if (daemon->eal_runs)
		eal_stop();
	if (daemon->state_lock >= 0)
		close(daemon->state_lock);
	counters_release(&daemon->control.counters);
	free(daemon->pollers);
	free(daemon);
	return lost;
}
