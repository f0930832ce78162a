#include "lab/member.h"

#include <sys/stat.h>

#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"

#define REAP_INTERVAL_NS MILLISECOND_NS

static void write_log(struct log *log, enum log_level level UNUSED, const char *line)
{
	const struct lab_member *member = CONTAINER_OF(log, struct lab_member, log);
	const struct lab *lab = member->lab;
	char *escaped = text_escape(line);

	if (!member->dead)
		fprintf(lab->config.log, "[%.6f s simulated] %s: %s\n",
			(double)lab->timers.now_ns / SECOND_NS, member->pipeline->node.name,
			escaped);
	free(escaped);
}

static void port_readable(void *context)
{
	const struct lab_plug *plug = context;

	if (plug->member->simulated != NULL)
		simulated_node_wake(plug->member->simulated, lab_plug_port(plug));
}

static void carrier_changed(void *context)
{
	const struct lab_plug *plug = context;

	if (plug->member->simulated != NULL)
		simulated_node_check_link(plug->member->simulated, lab_plug_port(plug));
}

static void apply_cables(struct lab_member *member)
{
	for (unsigned int port = 0; port < member->port_count; port++)
		lab_apply_plug(&member->plugs[port]);
}

static bool start(struct lab_member *member, struct error *error)
{
	struct lab *lab = member->lab;
	struct simulated_setup setup = {
		.pipeline = member->pipeline,
		.key = member->key,
		.pools = member->pools,
		.timers = &lab->timers,
		.log = lab->config.log != NULL ? &member->log : NULL,
		.seed = random_u64(&lab->random),
		.skip_sync = lab->config.dir == NULL,
	};

	memcpy(setup.ports, member->ports, sizeof(setup.ports));
	member->wanted = false;
	member->simulated = simulated_node_new(&setup, error);
	member->dead = member->simulated == NULL;
	apply_cables(member);
	lab_set_disk(member, member->disk_cost_ns);
	return !member->dead;
}

/* A killed node is cut off at once, and then stops in order, so that all it holds is freed. */
static void reap(void *context)
{
	struct lab_member *member = context;
	struct error error;

	if (member->simulated != NULL) {
		if (member->holds > 0 || !simulated_node_stopped(member->simulated)) {
			timer_set_after(&member->reaper, REAP_INTERVAL_NS);
			return;
		}
		simulated_node_free(member->simulated);
		member->simulated = NULL;
	}
	if (member->wanted && !start(member, &error))
		fprintf(stderr, "weft: %s: %s\n", member->pipeline->node.name, error.text);
}

struct node *lab_node(const struct lab_member *member)
{
	return member->dead ? NULL : simulated_node_get(member->simulated);
}

void lab_hold(struct lab_member *member)
{
	member->holds++;
}

void lab_release(struct lab_member *member)
{
	member->holds--;
}

void lab_set_disk(struct lab_member *member, uint64_t cost_ns)
{
	member->disk_cost_ns = cost_ns;
	if (member->simulated != NULL)
		simulated_node_set_disk(member->simulated, cost_ns);
}

void lab_kill(struct lab_member *member)
{
	member->wanted = false;
	if (member->dead)
		return;
	member->dead = true;
	apply_cables(member);
	simulated_node_stop(member->simulated);
	timer_set_now(&member->reaper);
}

void lab_revive(struct lab_member *member)
{
	member->wanted = member->dead;
	if (member->dead)
		timer_set_now(&member->reaper);
}

static char *make_folder(const char *base, const char *name, struct error *error)
{
	char *path = string_format("%s/%s", base, name);
	char *real = folder_make(path, ACCESSPERMS, error);

	free(path);
	return real;
}

static bool describe_port(struct pipeline *pipeline, const struct lab_config *config,
			  const struct lab_site *site, struct error *error)
{
	struct address_list *peers = &pipeline->node.peers;
	size_t port = pipeline->port_count;
	char name[NODE_NAME_SIZE];

	snprintf(name, sizeof(name), "eth%zu", port);
	if (!pipeline_set_flag(pipeline, "port", name, error))
		return false;
	pipeline->ports[port].mtu = config->mtu;
	pipeline->ports[port].address = site->address;
	if (site->peer != 0) {
		if (peers->addresses == NULL)
			peers->addresses = NEW_ARRAY(struct socket_address, PORTS_MAX);
		peers->addresses[peers->count++].address = site->peer;
	}
	return true;
}

static bool describe(struct lab_member *member, const struct topology_node *node,
		     const struct lab_site *sites, struct error *error)
{
	const struct lab *lab = member->lab;
	const struct lab_config *config = &lab->config;
	struct pipeline *pipeline = member->pipeline;
	char state[2 * NODE_NAME_SIZE];

	pipeline->node.name = string_copy(node->name);
	pipeline->node.lcores = config->lcores;
	for (size_t port = 0; port < member->port_count; port++)
		if (!describe_port(pipeline, config, &sites[port], error))
			return false;
	/* No node's name starts with a dot. */
	snprintf(state, sizeof(state), ".state/%s", node->name);
	pipeline->node.state = make_folder(lab->scratch.path, state, error);
	pipeline->inbox.path = make_folder(config->dir != NULL ? config->dir : lab->scratch.path,
					   node->name, error);
	return pipeline->node.state != NULL && pipeline->inbox.path != NULL &&
	       pipeline_finish(pipeline, error);
}

static void open_port(struct lab_member *member, unsigned int port, const struct lab_site *site)
{
	static const struct wire_handlers handlers = {port_readable, carrier_changed};
	struct port_config config = node_port_config(member->pipeline, port, member->pools);
	struct lab_plug *plug = &member->plugs[port];

	plug->member = member;
	lab_insert_plug(plug, site->segment);
	member->ports[port] =
		wire_attach(site->segment->wire, &config, WIRE_ALL_OFFLOADS, &site->link);
	wire_on_events(member->ports[port], &handlers, plug);
}

bool lab_member_open(struct lab *lab, size_t index, const struct lab_site *end_sites,
		     const struct secret *key, struct error *error)
{
	const struct topology_node *node = &lab->config.topology->nodes[index];
	unsigned int port_count = MAX(1, node->ends.count + lab->config.spare_ports);
	struct lab_member *member = &lab->members[index];
	struct pipeline *pipeline = pipeline_new();
	struct lab_site sites[PORTS_MAX];

	for (size_t i = 0; i < PIPELINE_POOLS && lab->config.pool_bytes != 0; i++)
		pipeline->pools[i].size = lab->config.pool_bytes;
	*member = (struct lab_member){
		.lab = lab,
		.pipeline = pipeline,
		.key = *key,
		.pools = pools_new_quota(pipeline->pools[PIPELINE_POOL_SMALL].size,
					 pipeline->pools[PIPELINE_POOL_LARGE].size),
		.plugs = NEW_ARRAY(struct lab_plug, port_count),
		.port_count = port_count,
		.log.write = write_log,
		.disk_cost_ns = SIMULATED_DISK_COST_NS,
		.dead = true,
	};
	timer_init(&member->reaper, &lab->timers, reap, member);
	for (unsigned int port = 0; port < port_count; port++)
		sites[port] = port < node->ends.count ? end_sites[node->ends.at[port]]
						      : lab_spare_site(lab);
	if (!describe(member, node, sites, error))
		return false;
	for (unsigned int port = 0; port < port_count; port++)
		open_port(member, port, &sites[port]);
	return start(member, error);
}

size_t lab_member_close(struct lab_member *member)
{
	timer_cancel(&member->reaper);
	for (size_t port = 0; port < member->port_count && member->ports[port] != NULL; port++)
		member->ports[port]->driver->close(member->ports[port]);
	free(member->plugs);
	pipeline_free(member->pipeline);
	return node_free_pools(member->pools);
}
