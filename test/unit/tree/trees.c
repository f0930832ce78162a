/* Trees against checks that share nothing with lib/tree: the least cut is found by trying all. */
#include <inttypes.h>

#include "base/memory.h"
#include "support/fixture.h"
#include "support/graphs.h"
#include "support/test.h"
#include "tree/rivals.h"

#define NODES_MOST 1024

struct audience {
	struct tree_group group;
	uint32_t members[NODES_MOST];
	bool has[NODES_MOST];
};

/* Every other node with a chance of one in `one_in`, and at least one. */
static void choose(struct audience *audience, const struct topology *topology, uint32_t root,
		   struct random *random, uint64_t one_in)
{
	*audience = (struct audience){.group = {root, audience->members, 0}};
	for (uint32_t node = 0; node < topology->node_count; node++) {
		if (node == root || (one_in > 1 && random_below(random, one_in) != 0 &&
				     node != (root + 1) % topology->node_count))
			continue;
		audience->has[node] = true;
		audience->members[audience->group.member_count++] = node;
	}
}

/* Fills in each node's depth. */
static void check_tree(const struct topology *topology, const struct audience *audience,
		       const struct tree *tree, size_t *depths)
{
	bool reached[NODES_MOST] = {0}, sends[NODES_MOST] = {0};
	size_t deepest = 0;

	reached[tree->root] = true;
	depths[tree->root] = 0;
	for (size_t i = 0; i < tree->hop_count; i++) {
		const struct topology_end *from = &topology->ends[tree->hops[i].from];
		const struct topology_end *to = &topology->ends[tree->hops[i].to];

		assert_int_equal(from->segment, to->segment);
		assert_true(reached[from->node] && !reached[to->node]);
		reached[to->node] = sends[from->node] = true;
		depths[to->node] = depths[from->node] + 1;
		deepest = MAX(deepest, depths[to->node]);
	}
	for (size_t node = 0; node < topology->node_count; node++)
		assert_int_equal(reached[node], audience->has[node] || sends[node]);
	assert_int_equal(tree->root, audience->group.root);
	assert_int_equal(tree->depth, deepest);
}

static void check_shortest(const struct topology *topology, const struct audience *audience,
			   const struct tree *tree)
{
	uint32_t distances[NODES_MOST];
	size_t depths[NODES_MOST];

	check_tree(topology, audience, tree, depths);
	topology_distances(topology, tree->root, distances);
	for (size_t i = 0; i < audience->group.member_count; i++)
		assert_int_equal(depths[audience->members[i]], distances[audience->members[i]]);
}

/* Releases the forest, and returns how many trees it had. */
static size_t check_forest(const struct topology *topology, const struct audience *audience,
			   struct forest forest, bool both_ways)
{
	bool *sends = NEW_ARRAY(bool, 2 * topology->end_count);
	bool *receives = both_ways ? sends : sends + topology->end_count;
	size_t depths[NODES_MOST];
	size_t count = forest.count;

	for (const struct tree *tree = forest.trees; tree < forest.trees + count; tree++) {
		check_tree(topology, audience, tree, depths);
		for (size_t i = 0; i < tree->hop_count; i++) {
			assert_false(sends[tree->hops[i].from] || receives[tree->hops[i].to]);
			sends[tree->hops[i].from] = receives[tree->hops[i].to] = true;
		}
	}
	free(sends);
	forest_release(&forest);
	return count;
}

/* Over every set of nodes that has a member and not the root: the ports that can cross into it. */
static size_t least_cut(const struct topology *topology, const struct audience *audience)
{
	size_t least = SIZE_MAX;
	uint32_t members = 0;

	for (size_t i = 0; i < audience->group.member_count; i++)
		members |= 1U << audience->members[i];
	for (uint32_t set = 1; set < 1U << topology->node_count; set++) {
		size_t cut = 0;

		if ((set & members) == 0 || (set >> audience->group.root & 1) != 0)
			continue;
		for (size_t i = 0; i < topology->segment_count; i++) {
			const struct topology_ends *ends = &topology->segments[i].ends;
			size_t inside = 0;

			for (size_t j = 0; j < ends->count; j++)
				inside += set >> topology->ends[ends->at[j]].node & 1;
			cut += MIN(inside, ends->count - inside);
		}
		least = MIN(least, cut);
	}
	return least;
}

static struct topology *small_graph(struct random *random)
{
	uint32_t nodes = 2 + random_below(random, 9);

	return graph_random(random, nodes, random_below(random, 4 * (uint64_t)nodes));
}

static void on_cables_there_are_as_many_trees_and_paths_as_the_least_cut(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= fixture_seeds(600); seed++) {
		struct random random = random_seeded(seed);
		struct topology *topology = small_graph(&random);
		uint64_t one_in = (uint64_t[]){1, 2, UINT64_MAX}[seed % 3];
		struct audience audience;

		choose(&audience, topology, random_below(&random, topology->node_count), &random,
		       one_in);

		bool paths = one_in == UINT64_MAX;
		struct forest forest = paths ? tree_paths(topology, audience.group.root,
							  audience.members[0], SIZE_MAX)
					     : tree_pack(topology, &audience.group, SIZE_MAX);
		size_t found = check_forest(topology, &audience, forest, paths);
		size_t cut = least_cut(topology, &audience);

		/* For a subset, one fewer is allowed. */
		if (found > cut || found + (one_in == 2) < cut)
			fail_msg("seed %" PRIu64 ": %zu found, and the least cut is %zu", seed,
				 found, cut);
		topology_free(topology);
	}
}

static void with_rails_trees_are_still_whole_and_share_nothing(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= fixture_seeds(300); seed++) {
		struct random random = random_seeded(seed);
		struct topology *topology = small_graph(&random);
		uint32_t rail = topology_add_segment(topology);
		struct audience audience;

		for (int i = 0; i < 6; i++)
			topology_attach(topology, rail, random_below(&random, topology->node_count),
					TOPOLOGY_NONE, 0);
		choose(&audience, topology, 0, &random, 1 + seed % 2);

		struct forest forest = tree_pack(topology, &audience.group, SIZE_MAX);
		struct tree tree = tree_shortest(topology, &audience.group);

		assert_in_range(check_forest(topology, &audience, forest, false), 1,
				least_cut(topology, &audience));
		check_shortest(topology, &audience, &tree);
		tree_release(&tree);
		topology_free(topology);
	}
}

static void known_shapes_get_all_their_trees_and_shallow_ones(void **state UNUSED)
{
	static const struct {
		const char *text;
		size_t trees, depth;
	} cases[] = {
		{"ring:6", 2, 5},
		{"spidergon:8", 3, 4},
		{"torus:16x16", 4, 24},
		{"torus:32x32", 4, 64},
		{"mesh:32x32", 2, 62},
		{"switch:9x2", 2, 8},
		{"a a b b\nb b c c\nc c a a", 4, 2},
		/* A slow rail carries nothing, a fast one a tree, and one that alone reaches d,
		   all. */
		{"a b\nb c\nc a\na b c 1gbit", 2, 2},
		{"a b\nb c\nc a\na b c 10gbit", 3, 2},
		{"a b\nb c\nc a\na b c d 1gbit", 1, 3},
		{"a b 100gbit\na b 40gbit\na b 40gbit\na b 1gbit", 3, 1},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct topology *topology = graph_of(cases[i].text);
		struct audience audience;

		choose(&audience, topology, 0, NULL, 1);

		struct forest forest = tree_pack(topology, &audience.group, SIZE_MAX);

		for (size_t j = 0; j < forest.count; j++)
			assert_in_range(forest.trees[j].depth, 1, cases[i].depth);
		assert_int_equal(check_forest(topology, &audience, forest, false), cases[i].trees);
		topology_free(topology);
	}
}

static size_t hops_on(const struct topology *topology, const struct tree *tree, uint32_t segment)
{
	size_t count = 0;

	for (size_t i = 0; i < tree->hop_count; i++)
		count += topology->ends[tree->hops[i].from].segment == segment;
	return count;
}

static void a_rail_is_kept_out_of_what_cables_can_carry(void **state UNUSED)
{
	struct topology *unrated = graph_of("n[1-5]\nn1 n2\nn2 n3\nn3 n4\nn4 n5\nn5 n1");
	struct topology *slow = graph_of("n[1-4] 1gbit\nn1 n2\nn2 n3\nn3 n4");
	struct tree_group group = {0, (uint32_t[]){2, 3}, 2};
	struct forest forests[] = {tree_pack(unrated, &group, 8), tree_paths(unrated, 0, 2, 8)};
	struct tree tree = tree_shortest(slow, &group);

	for (size_t i = 0; i < ARRAY_SIZE(forests); i++) {
		assert_int_equal(forests[i].count, 3);
		for (size_t j = 0; j < 3; j++)
			assert_int_equal(hops_on(unrated, &forests[i].trees[j], 0) > 0, j == 2);
		forest_release(&forests[i]);
	}
	assert_int_equal(hops_on(slow, &tree, 0), 0);
	tree_release(&tree);
	topology_free(unrated);
	topology_free(slow);
}

static void the_shortest_path_gives_way_when_it_blocks_a_second(void **state UNUSED)
{
	struct topology *topology = graph_of("s a\na b\nb t\na c\nc d\nd t\ns e\ne f\nf b\nx y");
	uint32_t to = topology_find_node(topology, "t");
	struct forest one = tree_paths(topology, 0, to, 1);
	struct forest two = tree_paths(topology, 0, to, 2);
	struct forest none = tree_paths(topology, 0, topology_find_node(topology, "x"), 2);

	assert_true(one.count == 1 && one.trees[0].depth == 3);
	assert_true(two.count == 2 && two.trees[0].depth == 4 && two.trees[1].depth == 4);
	assert_int_equal(none.count, 0);
	forest_release(&one);
	forest_release(&two);
	forest_release(&none);
	topology_free(topology);
}

/* The same cables, with the nodes numbered in a random order. */
static struct topology *shuffled(const struct topology *topology, struct random *random)
{
	struct topology *copy = topology_new();

	while (copy->node_count < topology->node_count)
		topology_add_node(copy,
				  topology->nodes[random_below(random, topology->node_count)].name);
	for (size_t end = 0; end < topology->end_count; end += 2)
		topology_add_cable(
			copy,
			topology_find_node(copy, topology->nodes[topology->ends[end].node].name),
			topology_find_node(copy,
					   topology->nodes[topology->ends[end + 1].node].name));
	return copy;
}

static void quad_branch_trees_are_shortest_on_any_mesh_however_it_is_numbered(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= fixture_seeds(200); seed++) {
		struct random random = random_seeded(seed);
		char *shape = string_format("mesh:%dx%d", 2 + (int)(seed % 7), 2 + (int)(seed % 9));
		struct topology *plain = graph_of(shape);
		struct topology *topology = shuffled(plain, &random);
		struct audience audience;
		struct tree tree;

		choose(&audience, topology, 0, &random, 1 + seed % 5);
		assert_true(tree_quad_branch(topology, &audience.group, &tree));
		check_shortest(topology, &audience, &tree);
		tree_release(&tree);
		topology_free(topology);
		topology_free(plain);
		free(shape);
	}
}

static void other_shapes_are_not_taken_for_meshes(void **state UNUSED)
{
	static const char *const texts[] = {
		"torus:4x4",
		"ring:5",
		"mesh:1x6",
		"switch:4",
		"fattree:2x2x2",
		"a b\nb c\nc a\nx y",
		"a b\nb c\nd e\ne f\na d\nb e\nc f\nb x\nx e", /* a mesh of 3x2, and a detour */
	};
	struct mesh mesh;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct topology *topology = graph_of(texts[i]);

		assert_false(mesh_recognise(topology, &mesh));
		topology_free(topology);
	}
}

static void assert_cost(struct multicast_cost cost, size_t links, size_t depth, size_t rounds)
{
	assert_int_equal(cost.links, links);
	assert_int_equal(cost.depth, depth);
	assert_int_equal(cost.rounds, rounds);
}

/*	12 13 14 [15]
 *	 8  9 10 [11]
 *	 4 (5) 6   7
 *	[0] 1  2   3	*/
static void costs_match_a_case_worked_on_paper(void **state UNUSED)
{
	struct topology *topology = graph_of("mesh:4x4");
	struct tree_group group = {5, (uint32_t[]){0, 11, 15}, 3};
	struct tree tree = tree_multicast(topology, &group);
	struct mesh mesh;

	assert_true(mesh_recognise(topology, &mesh));
	assert_int_equal(tree.hop_count, 2 + 3 + 1);
	assert_cost(cost_of_unicasts(topology, &group), 2 + 3 + 4, 4, 3);
	assert_cost(cost_of_dual_path(&mesh, &group), 2 + 3 + 1, 4, 1);
	assert_cost(cost_of_u_mesh(&mesh, &group), 3 + 2 + 1, 4, 2);
	free(mesh.places);
	tree_release(&tree);
	topology_free(topology);
}

static void two_members_share_their_way_as_far_as_they_can(void **state UNUSED)
{
	struct topology *topology = graph_of("mesh:8x8");
	struct tree_group group = {0, (uint32_t[]){4 * 8 + 7, 7 * 8 + 4}, 2};
	struct tree tree = tree_multicast(topology, &group);

	assert_int_equal(tree.hop_count, 8 + 3 + 3);
	tree_release(&tree);
	topology_free(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(on_cables_there_are_as_many_trees_and_paths_as_the_least_cut),
		cmocka_unit_test(with_rails_trees_are_still_whole_and_share_nothing),
		cmocka_unit_test(known_shapes_get_all_their_trees_and_shallow_ones),
		cmocka_unit_test(a_rail_is_kept_out_of_what_cables_can_carry),
		cmocka_unit_test(the_shortest_path_gives_way_when_it_blocks_a_second),
		cmocka_unit_test(quad_branch_trees_are_shortest_on_any_mesh_however_it_is_numbered),
		cmocka_unit_test(other_shapes_are_not_taken_for_meshes),
		cmocka_unit_test(costs_match_a_case_worked_on_paper),
		cmocka_unit_test(two_members_share_their_way_as_far_as_they_can),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
