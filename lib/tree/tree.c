#include "tree/tree.h"

#include <stdlib.h>

#include "control/json.h"

json_t *tree_to_json(const struct topology *topology, const struct tree *tree)
{
	json_t *hops = json_array();

	for (const struct tree_hop *hop = tree->hops; hop < tree->hops + tree->hop_count; hop++) {
		const char *from = topology->nodes[topology->ends[hop->from].node].name;
		const char *to = topology->nodes[topology->ends[hop->to].node].name;

		json_array_append_new(
			hops, json_pack("{soso}", "from", json_text(from), "to", json_text(to)));
	}
	return hops;
}

void tree_release(struct tree *tree)
{
	free(tree->hops);
	*tree = (struct tree){0};
}

void forest_release(struct forest *forest)
{
	for (size_t i = 0; i < forest->count; i++)
		tree_release(&forest->trees[i]);
	free(forest->trees);
	*forest = (struct forest){0};
}
