#include "lab/member.h"

#include <sys/stat.h>

#include <rte_ip.h>

#include "base/memory.h"
#include "base/text.h"
#include "node/folders.h"

#define REAP_INTERVAL_NS MILLISECOND_NS
#define RAIL_PREFIX_LENGTH 16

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
	struct lab_member *member = context;

	if (member->simulated != NULL)
		simulated_node_wake(member->simulated);
}

static void carrier_changed(void *context)
{
	struct lab_member *member = context;

	if (member->simulated != NULL)
		simulated_node_check_links(member->simulated);
}

static void apply_cables(struct lab_member *member)
{
	for (unsigned int rail = 0; rail < member->lab->config.topology.rails; rail++)
		wire_set_state(member->ports[rail],
			       member->dead ? WIRE_SILENT : member->cables[rail]);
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

void lab_set_cable(struct lab_member *member, unsigned int rail, enum wire_state state)
{
	member->cables[rail] = state;
	apply_cables(member);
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

/* Rail r is 10.r.0.0/16, and node nI is host I on each. */
static in_addr_t address_of(size_t index, unsigned int rail)
{
	return htonl(RTE_IPV4(10, rail, 0, 0) + (uint32_t)index + 1);
}

/* Where hellos don't pass, each node is told of n1 and learns the others from it. */
static struct address_list first_node(unsigned int rails)
{
	struct address_list peers = {NEW_ARRAY(struct socket_address, rails), rails};

	for (unsigned int rail = 0; rail < rails; rail++)
		peers.addresses[rail].address = address_of(0, rail);
	return peers;
}

static bool describe(struct lab_member *member, size_t index, struct error *error)
{
	const struct lab *lab = member->lab;
	const struct lab_config *config = &lab->config;
	struct pipeline *pipeline = member->pipeline;
	char word[NODE_NAME_SIZE];

	pipeline->node.name = string_format("n%zu", index + 1);
	pipeline->node.lcores = config->lcores;
	if (config->link.blocks_multicast && index > 0)
		pipeline->node.peers = first_node(config->topology.rails);
	for (unsigned int rail = 0; rail < config->topology.rails; rail++) {
		snprintf(word, sizeof(word), "eth%u", rail);
		if (!pipeline_set_flag(pipeline, "port", word, error))
			return false;
		pipeline->ports[rail].mtu = config->mtu;
		pipeline->ports[rail].address =
			(struct subnet_address){address_of(index, rail), RAIL_PREFIX_LENGTH};
	}
	snprintf(word, sizeof(word), "state/%s", pipeline->node.name);
	pipeline->node.state = make_folder(lab->scratch.path, word, error);
	pipeline->inbox.path = make_folder(config->dir != NULL ? config->dir : lab->scratch.path,
					   pipeline->node.name, error);
	return pipeline->node.state != NULL && pipeline->inbox.path != NULL &&
	       pipeline_finish(pipeline, error);
}

bool lab_member_open(struct lab *lab, size_t index, const struct secret *key, struct error *error)
{
	static const struct wire_handlers handlers = {port_readable, carrier_changed};
	struct lab_member *member = &lab->members[index];
	struct pipeline *pipeline = pipeline_new();

	*member = (struct lab_member){
		.lab = lab,
		.pipeline = pipeline,
		.key = *key,
		.pools = pools_new_quota(pipeline->pools[PIPELINE_POOL_SMALL].size,
					 pipeline->pools[PIPELINE_POOL_LARGE].size),
		.log.write = write_log,
		.disk_cost_ns = SIMULATED_DISK_COST_NS,
		.dead = true,
	};
	timer_init(&member->reaper, &lab->timers, reap, member);
	if (!describe(member, index, error))
		return false;
	for (unsigned int rail = 0; rail < lab->config.topology.rails; rail++) {
		struct port_config config = node_port_config(pipeline, rail, member->pools);

		member->ports[rail] = wire_attach(lab->rails[rail], &config, WIRE_ALL_OFFLOADS,
						  &lab->config.link);
		wire_on_events(member->ports[rail], &handlers, member);
	}
	return start(member, error);
}

size_t lab_member_close(struct lab_member *member)
{
	timer_cancel(&member->reaper);
	for (size_t rail = 0; rail < PORTS_MAX && member->ports[rail] != NULL; rail++)
		member->ports[rail]->driver->close(member->ports[rail]);
	pipeline_free(member->pipeline);
	return node_free_pools(member->pools);
}
