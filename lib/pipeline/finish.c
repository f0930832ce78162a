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

static bool check_iwarp(const struct pipeline *pipeline, const struct pipeline_iwarp *iwarp,
			struct error *error)
{
	if (tcp_port_is_for_streams(iwarp->listen.port))
		return error_set(error, "TCP ports %d to %d are weft's own", TCP_STREAM_PORT_FIRST,
				 TCP_STREAM_PORT_FIRST + TCP_STREAM_PORT_COUNT - 1);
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
	for (size_t i = 0; i < pipeline->tree_count; i++)
		if (!tree_finish(pipeline, &pipeline->trees[i], error))
			return false;
	return lcores_plan(pipeline, error);
}
