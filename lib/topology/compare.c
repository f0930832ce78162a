#include "topology/compare.h"

#include <string.h>

#include "base/memory.h"
#include "control/json.h"

/* A segment as its nodes' names in order, each once. */
struct signature {
	const char **names;
	size_t count;
};

struct signatures {
	struct signature *at;
	size_t count;
};

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static int compare_signatures(const void *left, const void *right)
{
	const struct signature *a = left, *b = right;

	for (size_t i = 0; i < MIN(a->count, b->count); i++) {
		int order = compare_names(&a->names[i], &b->names[i]);

		if (order != 0)
			return order;
	}
	return (a->count > b->count) - (a->count < b->count);
}

static struct signature sign(const struct topology *topology, const struct topology_ends *ends)
{
	struct signature signature = {NEW_ARRAY(const char *, ends->count), 0};

	for (size_t i = 0; i < ends->count; i++)
		signature.names[i] = topology->nodes[topology->ends[ends->at[i]].node].name;
	qsort(signature.names, ends->count, sizeof(char *), compare_names);
	for (size_t i = 0; i < ends->count; i++)
		if (i == 0 || signature.names[i] != signature.names[signature.count - 1])
			signature.names[signature.count++] = signature.names[i];
	return signature;
}

static struct signatures sign_all(const struct topology *topology)
{
	struct signatures all = {NEW_ARRAY(struct signature, topology->segment_count), 0};

	/* A port that is alone on its segment joins nothing. */
	for (size_t i = 0; i < topology->segment_count; i++)
		if (topology->segments[i].ends.count > 1)
			all.at[all.count++] = sign(topology, &topology->segments[i].ends);
	qsort(all.at, all.count, sizeof(all.at[0]), compare_signatures);
	return all;
}

static void release(struct signatures *all)
{
	for (size_t i = 0; i < all->count; i++)
		free(all->at[i].names);
	free(all->at);
}

static void list_segment(const struct signature *signature, json_t *cables, json_t *rails)
{
	if (signature->count <= 2) {
		json_array_append_new(cables,
				      json_pack("{soso}", "a", json_text(signature->names[0]), "b",
						json_text(signature->names[signature->count - 1])));
		return;
	}

	json_t *nodes = json_array();

	for (size_t i = 0; i < signature->count; i++)
		json_array_append_new(nodes, json_text(signature->names[i]));
	json_array_append_new(rails, json_pack("{so}", "nodes", nodes));
}

/* Lists each of `these` that has no match of its own among `those`. */
static void list_unmatched(const struct signatures *these, const struct signatures *those,
			   json_t *cables, json_t *rails)
{
	for (size_t i = 0, j = 0; i < these->count;) {
		int order =
			j < those->count ? compare_signatures(&these->at[i], &those->at[j]) : -1;

		if (order < 0)
			list_segment(&these->at[i], cables, rails);
		i += order <= 0;
		j += order >= 0;
	}
}

static json_t *unmatched_nodes(const struct topology *these, const struct topology *those)
{
	json_t *names = json_array();

	for (size_t i = 0; i < these->node_count; i++)
		if (topology_find_node(those, these->nodes[i].name) == TOPOLOGY_NONE)
			json_array_append_new(names, json_text(these->nodes[i].name));
	return names;
}

json_t *topology_compare(const struct topology *expected, const struct topology *found)
{
	struct signatures wanted = sign_all(expected);
	struct signatures present = sign_all(found);
	json_t *result = json_pack("{so so s[] s[] s[] s[]}", "missing_nodes",
				   unmatched_nodes(expected, found), "extra_nodes",
				   unmatched_nodes(found, expected), "missing_cables",
				   "extra_cables", "missing_rails", "extra_rails");
	size_t differences = 0;
	const char *key;
	json_t *list;

	list_unmatched(&wanted, &present, json_object_get(result, "missing_cables"),
		       json_object_get(result, "missing_rails"));
	list_unmatched(&present, &wanted, json_object_get(result, "extra_cables"),
		       json_object_get(result, "extra_rails"));
	json_object_foreach(result, key, list)
		differences += json_array_size(list);
	json_object_set_new(result, "matches", json_boolean(differences == 0));
	release(&wanted);
	release(&present);
	return result;
}

bool topology_equal(const struct topology *a, const struct topology *b)
{
	if (a->node_count != b->node_count)
		return false;

	json_t *differences = topology_compare(a, b);
	bool equal = json_get_flag(differences, "matches");

	json_decref(differences);
	return equal;
}
