/* Prints what a pipeline comes to, so that a user sees how the file was understood. */

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "pipeline/reference.h"

static void print_text(FILE *out, const char *label, const char *text)
{
	char *escaped = text_escape(text != NULL ? text : "none");

	fprintf(out, "%-8s %s", label, escaped);
	free(escaped);
}

static void print_node(const struct pipeline *pipeline, FILE *out)
{
	const struct pipeline_node *node = &pipeline->node;
	const char *const lines[][2] = {{"key", node->key},
					{"2nd key", node->second_key},
					{"socket", node->socket},
					{"group", node->group},
					{"state", node->state}};

	fprintf(out, "node     %s, UDP port %u", node->name, (unsigned int)node->udp_port);
	for (size_t i = 0; i < node->peers.count; i++)
		fprintf(out, ", peer %s", socket_text(&node->peers.addresses[i]).text);
	fputc('\n', out);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		print_text(out, lines[i][0], lines[i][1]);
		fputc('\n', out);
	}
	print_text(out, "inbox", pipeline->inbox.path);
	if (pipeline->inbox.mode >= 0)
		fprintf(out, ", mode %04o", (unsigned int)pipeline->inbox.mode);
	fprintf(out, "\npools    small %s, large %s\n",
		format_size(pipeline->pools[PIPELINE_POOL_SMALL].size).text,
		format_size(pipeline->pools[PIPELINE_POOL_LARGE].size).text);
}

static void print_port(const struct pipeline_port *port, FILE *out)
{
	const struct subnet_address *own = &port->address;
	char *title = string_format("%s: %s", port->section.name, port->device);

	print_text(out, "port", title);
	if (own->address != 0)
		fprintf(out, ", address %s/%u", address_text(own->address).text,
			own->prefix_length);
	if (port->gateway != 0)
		fprintf(out, ", gateway %s", address_text(port->gateway).text);
	if (port->mtu != 0)
		fprintf(out, ", MTU %u", (unsigned int)port->mtu);
	fputc('\n', out);
	free(title);
}

static void print_lcore(const struct pipeline *pipeline, const struct pipeline_lcore *lcore,
			FILE *out)
{
	if (lcore->cpu >= 0)
		fprintf(out, "lcore    on CPU %d", lcore->cpu);
	else
		fputs("lcore    not pinned", out);
	fputs(lcore->poll == POLL_ALWAYS ? ", always polls" : ", sleeps when idle", out);
	fputs(", runs", out);
	for (size_t i = 0; i < STAGE_COUNT; i++)
		if (lcore->stages & 1U << i)
			fprintf(out, " %s", stage_names[i]);
	for (size_t i = 0; i < pipeline->port_count; i++) {
		char *name = text_escape(pipeline->ports[i].section.name);

		if (lcore->receives[i])
			fprintf(out, ", receives from %s", name);
		free(name);
	}
	fputc('\n', out);
}

static void print_tree(const struct pipeline *pipeline, const struct pipeline_tree *tree, FILE *out)
{
	fprintf(out, "tree     %s: %s from %s", tree->section.name, socket_text(&tree->group).text,
		pipeline->ports[tree->from].section.name);
	for (size_t i = 0; i < pipeline->port_count; i++)
		if (tree->to[i])
			fprintf(out, ", to %s", pipeline->ports[i].section.name);
	fputc('\n', out);
}

void pipeline_print(const struct pipeline *pipeline, FILE *out)
{
	print_node(pipeline, out);
	for (size_t i = 0; i < pipeline->port_count; i++)
		print_port(&pipeline->ports[i], out);
	for (size_t i = 0; i < pipeline->lcore_count; i++)
		print_lcore(pipeline, &pipeline->lcores[i], out);
	if (pipeline_lcores_follow_links(pipeline))
		fputs("lcore    and more, if the cards are fast and there are CPUs for them\n",
		      out);
	for (size_t i = 0; i < pipeline->iwarp_count; i++) {
		const struct pipeline_iwarp *iwarp = &pipeline->iwarps[i];

		fprintf(out, "iwarp    %s: rping on %s%s\n", iwarp->section.name,
			socket_text(&iwarp->listen).text, iwarp->markers ? ", with markers" : "");
	}
	for (size_t i = 0; i < pipeline->tree_count; i++)
		print_tree(pipeline, &pipeline->trees[i], out);
	for (size_t i = 0; i < pipeline->service_count; i++)
		fprintf(out, "service  %s: %s\n", pipeline->services[i].section.name,
			socket_text(&pipeline->services[i].connect).text);
	for (size_t i = 0; i < pipeline->tunnel_count; i++) {
		const struct pipeline_tunnel *tunnel = &pipeline->tunnels[i];

		fprintf(out, "tunnel   %s: %s to service %s of %s\n", tunnel->section.name,
			socket_text(&tunnel->listen).text, tunnel->service, tunnel->node);
	}
	if (pipeline->metrics.port != 0)
		fprintf(out, "metrics  http://%s/metrics\n",
			socket_text(&(struct socket_address){pipeline->metrics.address,
							     pipeline->metrics.port})
				.text);
}
