#include "collective/lineup.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static uint16_t enter_node(struct lineup *lineup, const char *node)
{
	uint16_t site = 0;

	while (site < lineup->site_count && strcmp(lineup->nodes[site], node) != 0)
		site++;
	if (site == lineup->site_count)
		snprintf(lineup->nodes[lineup->site_count++], NODE_NAME_SIZE, "%s", node);
	return site;
}

bool lineup_init(struct lineup *lineup, const char *name, const char *const *nodes, uint32_t size,
		 struct error *error)
{
	uint16_t listed = 0;

	if (name[0] == '\0' || strlen(name) >= GROUP_NAME_SIZE)
		return error_set(error, "a group's name has 1 to %d bytes", GROUP_NAME_SIZE - 1);
	if (size == 0 || size > GROUP_MEMBERS_MAX)
		return error_set(error, "a group has 1 to %d members, not %u", GROUP_MEMBERS_MAX,
				 size);
	*lineup = (struct lineup){.size = size};
	snprintf(lineup->name, sizeof(lineup->name), "%s", name);
	for (uint32_t rank = 0; rank < size; rank++) {
		if (!text_check_node_name(nodes[rank], error))
			return error_prefix(error, "the node of rank %u", rank);
		lineup->site_of[rank] = enter_node(lineup, nodes[rank]);
	}
	for (uint32_t site = 0; site < lineup->site_count; site++) {
		for (uint32_t rank = 0; rank < size; rank++)
			if (lineup->site_of[rank] == site)
				lineup->ranks[listed++] = rank;
		lineup->first[site + 1] = listed;
	}
	return true;
}

bool lineup_equal(const struct lineup *a, const struct lineup *b)
{
	return a->size == b->size && memcmp(a->site_of, b->site_of, sizeof(a->site_of)) == 0 &&
	       memcmp(a->nodes, b->nodes, a->site_count * sizeof(a->nodes[0])) == 0;
}

void lineup_encode(struct writer *writer, const struct lineup *lineup)
{
	write_string(writer, lineup->name);
	write_u16(writer, lineup->size);
	for (uint32_t rank = 0; rank < lineup->size; rank++)
		write_string(writer, lineup->nodes[lineup->site_of[rank]]);
}

bool lineup_decode(struct reader *reader, struct lineup *lineup)
{
	char name[GROUP_NAME_SIZE];
	char names[GROUP_MEMBERS_MAX][NODE_NAME_SIZE];
	const char *nodes[GROUP_MEMBERS_MAX];
	struct error error;

	read_string(reader, name, sizeof(name));

	uint32_t size = read_u16(reader);

	for (uint32_t rank = 0; rank < MIN(size, GROUP_MEMBERS_MAX); rank++) {
		read_string(reader, names[rank], NODE_NAME_SIZE);
		nodes[rank] = names[rank];
	}
	return !reader->failed && lineup_init(lineup, name, nodes, size, &error);
}
