/* Checks a [tree], and finds its ports. */
#include "pipeline/keys.h"

static bool check_group(const struct pipeline *pipeline, const struct pipeline_tree *tree,
			struct error *error)
{
	if (tree->group.port == pipeline->node.udp_port)
		return error_set(error, "UDP port %u is weft's own", tree->group.port);
	for (const struct pipeline_tree *other = pipeline->trees; other < tree; other++) {
		if (other->group.address != tree->group.address ||
		    other->group.port != tree->group.port)
			continue;
		if (other->from == tree->from)
			return error_set(error, "tree \"%s\" takes that from the same port",
					 other->section.name);
	}
	return true;
}

static bool find_outputs(const struct pipeline *pipeline, struct pipeline_tree *tree,
			 struct error *error)
{
	for (size_t i = 0; i < tree->to_names.count; i++) {
		size_t port;

		if (!port_lookup(pipeline, tree->to_names.words[i], &port, error))
			return false;
		if (port == tree->from)
			return error_set(error, "the feed comes from port \"%s\"", tree->from_name);
		tree->to[port] = true;
	}
	return true;
}

bool tree_finish(const struct pipeline *pipeline, struct pipeline_tree *tree, struct error *error)
{
	if (!port_lookup(pipeline, tree->from_name, &tree->from, error))
		return pipeline_blame(pipeline, &tree->section, "from", error);
	if (!find_outputs(pipeline, tree, error))
		return pipeline_blame(pipeline, &tree->section, "to", error);
	return check_group(pipeline, tree, error) ||
	       pipeline_blame(pipeline, &tree->section, "group", error);
}

size_t pipeline_tree_lcore(const struct pipeline *pipeline, const struct pipeline_tree *tree)
{
	size_t receiver = pipeline_port_lcore(pipeline, tree->from);

	if (pipeline->lcores[receiver].stages & STAGE_FORWARD)
		return receiver;
	return stage_lcore(&pipeline->stages, STAGE_FORWARD, tree - pipeline->trees);
}
