#include "topology/load.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "control/text_file.h"
#include "topology/import.h"

bool import_node(struct topology *topology, const char *name, uint32_t *node, struct error *error)
{
	if (!text_check_node_name(name, error))
		return false;
	*node = topology_add_node(topology, name);
	if (topology->node_count > NODES_MAX)
		return error_set(error, "more than %d nodes", NODES_MAX);
	if (topology->end_count >= TOPOLOGY_ENDS_MAX)
		return error_set(error, "more than %d ports in all", TOPOLOGY_ENDS_MAX);
	if (topology->nodes[*node].ends.count >= TOPOLOGY_PORTS_MAX)
		return error_set(error, "%s has more than %d ports", name, TOPOLOGY_PORTS_MAX);
	return true;
}

static bool has_infiniband_line(const char *text)
{
	char *copy = string_copy(text);
	bool found = false;

	for (char *rest = copy; rest != NULL && !found;)
		found = import_is_infiniband(strsep(&rest, "\n"));
	free(copy);
	return found;
}

struct topology *topology_import(const char *text, const char *file_name, struct error *error)
{
	struct topology *topology = topology_new();
	bool infiniband = has_infiniband_line(text);
	uint32_t current = TOPOLOGY_NONE;
	char *copy = string_copy(text);
	char *rest = copy;
	bool ok = true;

	for (size_t number = 1; ok && rest != NULL; number++) {
		char *line = strsep(&rest, "\n");

		ok = (infiniband ? import_infiniband_line(topology, &current, line, error)
				 : import_segment_line(topology, line, error)) ||
		     error_prefix(error, "%s:%zu", file_name, number);
	}
	free(copy);
	if (ok && topology->segment_count == 0)
		ok = error_set(error, "%s has no cables; list one a line, such as \"n1 n2\"",
			       file_name);
	if (ok)
		return topology;
	topology_free(topology);
	return NULL;
}

struct topology *topology_load(const char *shape_or_path, struct error *error)
{
	if (topology_is_shape(shape_or_path))
		return topology_generate(shape_or_path, error);

	char *text = text_file_read(shape_or_path, error);

	if (text == NULL) {
		error_prefix(error, "not one of %s, and not a file", TOPOLOGY_SHAPES);
		return NULL;
	}

	struct topology *topology = topology_import(text, shape_or_path, error);

	free(text);
	return topology;
}
