#include "lab/topology.h"

#include <ctype.h>
#include <string.h>

#include "base/limits.h"
#include "base/memory.h"
#include "base/units.h"

#define PREFIX "switch:"

bool topology_parse(struct topology *topology, const char *text, struct error *error)
{
	if (strncasecmp(text, PREFIX, strlen(PREFIX)) != 0)
		return error_set(error,
				 "the lab can't build \"%s\": it has only switched networks, "
				 "switch:N or switch:NxRAILS",
				 text);

	const char *shape = text + strlen(PREFIX);
	size_t length = strcspn(shape, "xX");
	char *first = string_format("%.*s", (int)length, shape);
	uint64_t nodes = 0;
	uint64_t rails = 1;
	bool ok = (shape[length] == '\0' ||
		   parse_count(shape + length + 1, 1, PORTS_MAX, &rails, error) ||
		   error_prefix(error, "%s: rails", text)) &&
		  (parse_count(first, 1, LAB_PORTS_MAX / rails, &nodes, error) ||
		   error_prefix(error, "%s: nodes", text));

	free(first);
	*topology = (struct topology){.nodes = nodes, .rails = (unsigned int)rails};
	return ok;
}

static bool find(char letter, size_t count, const char *name, uint64_t *index)
{
	struct error unused;

	if (tolower((unsigned char)name[0]) != letter ||
	    !parse_count(name + 1, 1, count, index, &unused))
		return false;
	--*index;
	return true;
}

bool topology_find_node(const struct topology *topology, const char *name, size_t *node,
			struct error *error)
{
	uint64_t index;

	if (!find('n', topology->nodes, name, &index))
		return error_set(error, "no node \"%s\"; the lab has n1 to n%zu", name,
				 topology->nodes);
	*node = index;
	return true;
}

bool topology_find_cable(const struct topology *topology, const char *a, const char *b,
			 size_t *node, unsigned int *rail, struct error *error)
{
	uint64_t index;
	bool switch_first = find('s', topology->rails, a, &index);

	if (!switch_first && !find('s', topology->rails, b, &index))
		return error_set(
			error,
			"no cable joins %s and %s: each joins a node and a switch, such as "
			"\"n1 s%u\"",
			a, b, topology->rails);
	*rail = (unsigned int)index;
	return topology_find_node(topology, switch_first ? b : a, node, error);
}
