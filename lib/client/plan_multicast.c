/* `weft plan multicast`: the trees that would reach a group, beside other ways to reach it. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "client/jobs.h"
#include "client/plan.h"
#include "client/table.h"
#include "tree/rivals.h"

/* By its name, or by its number from 0 as the other plans have it. */
static bool find_root(const struct topology *topology, const char *text, uint32_t *root,
		      struct error *error)
{
	struct error unused;
	uint64_t number;

	if (topology_lookup(topology, text, root, error))
		return true;
	if (!parse_count(text, 0, topology->node_count - 1, &number, &unused))
		return false;
	*root = number;
	return true;
}

static bool list_members(struct job *job, const struct topology *topology, struct tree_group *group,
			 uint32_t *members)
{
	struct node_list to = {0};
	bool ok = job_read_nodes(job, &job->invocation->options[OPTION_TO], &to);

	for (uint32_t i = 0; ok && i < (to.count > 0 ? to.count : topology->node_count); i++) {
		uint32_t node = i;

		ok = to.count == 0 || topology_lookup(topology, to.names[i], &node, &job->error);
		if (ok && node != group->root)
			members[group->member_count++] = node;
	}
	node_list_release(&to);
	return ok && (group->member_count > 0 ||
		      error_set(&job->error, "there is no receiver but the root"));
}

static bool check_reach(const struct topology *topology, const struct tree_group *group,
			struct error *error)
{
	uint32_t *distances = NEW_ARRAY(uint32_t, topology->node_count);
	bool ok = true;

	topology_distances(topology, group->root, distances);
	for (size_t i = 0; ok && i < group->member_count; i++)
		ok = distances[group->members[i]] != TOPOLOGY_NONE ||
		     error_set(error, "no cables lead from %s to %s",
			       topology->nodes[group->root].name,
			       topology->nodes[group->members[i]].name);
	free(distances);
	return ok;
}

static json_t *describe(const char *name, struct multicast_cost cost)
{
	return json_pack("{sssososo}", "name", name, "links", json_count(cost.links), "depth",
			 json_count(cost.depth), "rounds", json_count(cost.rounds));
}

static json_t *describe_tree(const char *name, const struct topology *topology,
			     const struct tree *tree)
{
	json_t *row = describe(name, (struct multicast_cost){tree->hop_count, tree->depth, 1});

	json_object_set_new(row, "hops", tree_to_json(topology, tree));
	return row;
}

static json_t *compare_schemes(const struct topology *topology, const struct tree_group *group)
{
	json_t *schemes = json_array();
	struct tree tree;
	struct mesh mesh;

	if (tree_quad_branch(topology, group, &tree)) {
		json_array_append_new(schemes, describe_tree("quad-branch", topology, &tree));
		tree_release(&tree);
	}
	tree = tree_shortest(topology, group);
	json_array_append_new(schemes, describe_tree("shortest-path", topology, &tree));
	tree_release(&tree);
	json_array_append_new(schemes, describe("unicasts", cost_of_unicasts(topology, group)));
	if (mesh_recognise(topology, &mesh)) {
		json_array_append_new(schemes,
				      describe("dual-path", cost_of_dual_path(&mesh, group)));
		json_array_append_new(schemes, describe("U-mesh", cost_of_u_mesh(&mesh, group)));
		free(mesh.places);
	}
	return schemes;
}

static json_t *plan(const struct topology *topology, const struct tree_group *group)
{
	struct forest forest = tree_pack(topology, group, FOREST_TREES_MAX);
	json_t *trees = json_array();

	for (size_t i = 0; i < forest.count; i++) {
		char *name = string_format("tree %zu", i + 1);

		json_array_append_new(trees, describe_tree(name, topology, &forest.trees[i]));
		free(name);
	}
	forest_release(&forest);
	return json_pack("{sosososo}", "root", json_text(topology->nodes[group->root].name),
			 "receivers", json_count(group->member_count), "schemes",
			 compare_schemes(topology, group), "trees", trees);
}

json_t *run_plan_multicast(struct job *job)
{
	const struct invocation *invocation = job->invocation;
	struct topology *topology = job_load_topology(job);

	if (topology == NULL)
		return NULL;

	uint32_t *members = NEW_ARRAY(uint32_t, topology->node_count);
	struct tree_group group = {.members = members};
	json_t *result = NULL;

	job->misused = !find_root(topology, invocation->options[OPTION_TREE_ROOT].text, &group.root,
				  &job->error) ||
		       !list_members(job, topology, &group, members);
	if (!job->misused && check_reach(topology, &group, &job->error))
		result = plan(topology, &group);
	free(members);
	topology_free(topology);
	return result;
}

void print_plan_multicast(FILE *out, const json_t *result)
{
	static const struct column schemes[] = {
		{"SCHEME", "name", CELL_TEXT},
		{"LINKS", "links", CELL_COUNT},
		{"DEPTH", "depth", CELL_COUNT},
		{"ROUNDS", "rounds", CELL_COUNT},
		{0},
	};
	static const struct column trees[] = {
		{"TREE", "name", CELL_TEXT},
		{"LINKS", "links", CELL_COUNT},
		{"DEPTH", "depth", CELL_COUNT},
		{0},
	};
	uint64_t receivers = json_get_count(result, "receivers");

	fprintf(out, "One message from %s to %" PRIu64 " %s:\n", json_get_text(result, "root"),
		receivers, receivers == 1 ? "node" : "nodes");
	table_print(out, schemes, json_object_get(result, "schemes"));
	fputs("\nBulk data, striped over trees that share no directed link:\n", out);
	table_print(out, trees, json_object_get(result, "trees"));
}
