/* Checks that a pipeline's sections agree with each other, and fills in what follows from them. */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "pipeline/keys.h"

/* The host's jobs, the kernel's side of the ports and the disk threads need the other three. */
#define CPUS_PER_LCORE 4

static bool check_required(const struct pipeline *pipeline, const struct section *section,
			   struct error *error)
{
	const struct section_kind *kind = section->kind;

	for (const struct key *key = kind->keys; key < kind->keys + kind->key_count; key++) {
		if (key->required && section->line != 0 && !section_has(section, key->name)) {
			error_set(error, "[%s] needs \"%s = %s\"", kind->name, key->name,
				  key->words != NULL ? key->words[0] : key->type->form);
			return pipeline_blame(pipeline, section, NULL, error);
		}
	}
	return true;
}

static bool name_after_host(struct pipeline_node *node, struct error *error)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host));
	host[strcspn(host, ".")] = '\0';
	node->name = string_copy(host);
	return text_check_node_name(host, error) ||
	       error_prefix(error, "the host name won't do as the node's; give --name");
}

static bool check_port(const struct pipeline *pipeline, const struct pipeline_port *port,
		       struct error *error)
{
	const struct subnet_address *own = &port->address;

	for (const struct pipeline_port *other = pipeline->ports; other < port; other++) {
		bool same_device = strcmp(other->device, port->device) == 0;

		if (same_device || (own->address != 0 && own->address == other->address.address)) {
			const char *key = same_device ? "device" : "address";

			error_set(error, "port \"%s\" has the same %s", other->section.name, key);
			return pipeline_blame(pipeline, &port->section, key, error);
		}
	}
	if (port->gateway == 0)
		return true;
	if (own->address == 0)
		error_set(error, "a gateway needs the port to have its own \"address\"");
	else if (ntohl(port->gateway ^ own->address) >> (32 - own->prefix_length) != 0 ||
		 port->gateway == own->address)
		error_set(error, "the gateway is not another host in the port's subnet");
	else
		return true;
	return pipeline_blame(pipeline, &port->section, "gateway", error);
}

static bool claim_ports(struct pipeline *pipeline, struct pipeline_lcore *lcore, bool *claimed,
			struct error *error)
{
	const char *names[PORTS_MAX];

	for (size_t i = 0; i < pipeline->port_count; i++)
		names[i] = pipeline->ports[i].section.name;
	for (size_t i = 0; i < lcore->port_names.count; i++) {
		const char *name = lcore->port_names.words[i];
		const struct section *port =
			section_find(pipeline, &section_kinds[SECTION_PORT], name);

		if (port == NULL)
			return error_unknown(error, "port", name, names, pipeline->port_count);

		size_t index = CONTAINER_OF(port, struct pipeline_port, section) - pipeline->ports;

		if (claimed[index])
			return error_set(error,
					 "port \"%s\" is named twice; one lcore receives "
					 "from a port",
					 name);
		claimed[index] = true;
		lcore->receives[index] = true;
	}
	return true;
}

/* The name of a section that the user wrote is the CPU that its lcore is pinned to. */
static bool pin_lcore(const struct pipeline *pipeline, struct pipeline_lcore *lcore,
		      struct error *error)
{
	uint64_t cpu;

	if (!parse_count(lcore->section.name, 0, CPU_SETSIZE - 1, &cpu, error))
		return error_prefix(error, "an lcore is named by its CPU");
	if (section_has(&pipeline->node.section, "cores") && !CPU_ISSET(cpu, &pipeline->node.cores))
		return error_set(error, "that CPU is not among the node's \"cores\"");
	if (section_has(&pipeline->node.section, "lcores"))
		return error_set(error, "give either [lcore] sections or a number of \"lcores\"");
	lcore->cpu = (int)cpu;
	return true;
}

static void add_default_lcores(struct pipeline *pipeline)
{
	cpu_set_t cpus = pipeline->node.cores;
	size_t count = pipeline->node.lcores;
	struct error unused;

	if (CPU_COUNT(&cpus) == 0)
		sched_getaffinity(0, sizeof(cpus), &cpus);
	if (count == 0)
		count = CLAMP((size_t)CPU_COUNT(&cpus) / CPUS_PER_LCORE, 1, pipeline->port_count);
	for (size_t i = 0; i < count; i++) {
		section_add(pipeline, &section_kinds[SECTION_LCORE], "", &unused);
		pipeline->lcores[i].cpu = -1;
	}
}

static int owners_first(const void *first, const void *second)
{
	const struct pipeline_lcore *a = first;
	const struct pipeline_lcore *b = second;
	int order = !(a->stages & OWNER_STAGES) - !(b->stages & OWNER_STAGES);

	return order != 0 ? order : a->cpu - b->cpu;
}

static bool plan_lcores(struct pipeline *pipeline, struct error *error)
{
	bool claimed[PORTS_MAX] = {0};

	for (size_t i = 0; i < pipeline->lcore_count; i++) {
		struct pipeline_lcore *lcore = &pipeline->lcores[i];

		if (!pin_lcore(pipeline, lcore, error))
			return pipeline_blame(pipeline, &lcore->section, NULL, error);
		if (!claim_ports(pipeline, lcore, claimed, error))
			return pipeline_blame(pipeline, &lcore->section, "ports", error);
	}
	if (pipeline->lcore_count == 0)
		add_default_lcores(pipeline);
	qsort(pipeline->lcores, pipeline->lcore_count, sizeof(*pipeline->lcores), owners_first);
	for (size_t i = 0; i < pipeline->lcore_count; i++) {
		struct pipeline_lcore *lcore = &pipeline->lcores[i];

		pipeline->owner_count += (lcore->stages & OWNER_STAGES) != 0;
		if (!section_has(&lcore->section, "poll"))
			lcore->poll = pipeline->node.poll;
	}
	for (size_t port = 0, turn = 0; port < pipeline->port_count; port++)
		if (!claimed[port])
			pipeline->lcores[turn++ % pipeline->lcore_count].receives[port] = true;
	if (pipeline->owner_count > 0)
		return true;
	error_set(error,
		  "no lcore has the stage \"cast\" or \"stream\", so none could do any work");
	return pipeline_blame(pipeline, &pipeline->lcores[0].section, "stages", error);
}

static bool check_iwarp(const struct pipeline *pipeline, const struct pipeline_iwarp *iwarp,
			struct error *error)
{
	for (const struct pipeline_iwarp *other = pipeline->iwarps; other < iwarp; other++)
		if (other->listen.port == iwarp->listen.port)
			return error_set(error, "iwarp \"%s\" has the same TCP port",
					 other->section.name);
	for (size_t i = 0; i < pipeline->port_count; i++)
		if (pipeline->ports[i].address.address == iwarp->listen.address)
			return true;
	return error_set(error, "no [port] has this as its \"address\"");
}

static bool finish_tunnel(const struct pipeline *pipeline, struct pipeline_tunnel *tunnel,
			  struct error *error)
{
	if (tunnel->service == NULL)
		tunnel->service = string_copy(tunnel->section.name);
	for (char *letter = tunnel->service; *letter != '\0'; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	if (strcmp(tunnel->node, pipeline->node.name) == 0) {
		error_set(error, "\"%s\" is this node; a tunnel leads to another", tunnel->node);
		return pipeline_blame(pipeline, &tunnel->section, "node", error);
	}
	for (const struct pipeline_tunnel *other = pipeline->tunnels; other < tunnel; other++) {
		if (other->listen.address == tunnel->listen.address &&
		    other->listen.port == tunnel->listen.port) {
			error_set(error, "tunnel \"%s\" listens there too", other->section.name);
			return pipeline_blame(pipeline, &tunnel->section, "listen", error);
		}
	}
	return true;
}

bool pipeline_finish(struct pipeline *pipeline, struct error *error)
{
	for (const struct section_kind *kind = section_kinds; kind < section_kinds + SECTION_KINDS;
	     kind++)
		for (size_t i = 0; i < section_count(pipeline, kind); i++)
			if (!check_required(pipeline, section_at(pipeline, kind, i), error))
				return false;
	if (pipeline->port_count == 0) {
		error_set(error,
			  "a node needs a port: give --port DEVICE, or a [port NAME] section");
		return pipeline->path != NULL && error_prefix(error, "%s", pipeline->path);
	}
	if (pipeline->node.name == NULL && !name_after_host(&pipeline->node, error))
		return false;
	for (size_t i = 0; i < pipeline->port_count; i++)
		if (!check_port(pipeline, &pipeline->ports[i], error))
			return false;
	for (size_t i = 0; i < pipeline->iwarp_count; i++)
		if (!check_iwarp(pipeline, &pipeline->iwarps[i], error))
			return pipeline_blame(pipeline, &pipeline->iwarps[i].section, "listen",
					      error);
	for (size_t i = 0; i < pipeline->tunnel_count; i++)
		if (!finish_tunnel(pipeline, &pipeline->tunnels[i], error))
			return false;
	return plan_lcores(pipeline, error);
}
