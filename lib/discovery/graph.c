/* Turns records into a graph: ends that follow the same leader are on one segment. */
#include <string.h>

#include "base/memory.h"
#include "discovery/state.h"

struct slot {
	const struct node_record *record;
	const struct record_end *end;
	struct slot *head; /* of its segment; NULL while the records disagree on it */
	uint32_t node;
	uint32_t followers; /* these two are for a head */
	uint32_t segment;
};

struct named {
	struct record_name name;
	uint32_t place;
};

struct builder {
	const struct record_set *records;
	struct slot *slots; /* one for each end, record by record */
	size_t *first_slots;
	struct named *by_name;
};

struct map_node record_node(const struct node_record *record)
{
	return (struct map_node){
		.incarnation = record_incarnation(record),
		.has_inbox = record->flags & RECORD_HAS_INBOX,
		.stages = record->stages,
	};
}

static int compare_names(const void *a, const void *b)
{
	const struct named *first = a;
	const struct named *second = b;
	int order = strverscmp(first->name.text, second->name.text);

	return order != 0 ? order : (int)first->place - (int)second->place;
}

static size_t lay_out(struct builder *builder)
{
	const struct record_set *records = builder->records;
	size_t count = 0;

	builder->first_slots = NEW_ARRAY(size_t, records->count);
	builder->by_name = NEW_ARRAY(struct named, records->count);
	for (size_t i = 0; i < records->count; i++) {
		builder->by_name[i] = (struct named){record_name(records->at[i]), i};
		builder->first_slots[i] = count;
		count += records->at[i]->end_count;
	}
	qsort(builder->by_name, records->count, sizeof(struct named), compare_names);
	builder->slots = NEW_ARRAY(struct slot, count);
	return count;
}

/* A name stays with this node, or else with the least incarnation. */
static bool add_node(struct map *map, const struct node_record *record, const char *name,
		     const struct node_record *own)
{
	if (topology_find_node(map->topology, name) != TOPOLOGY_NONE ||
	    (record != own && strcmp(name, record_name(own).text) == 0))
		return false;
	map->nodes[topology_add_node(map->topology, name)] = record_node(record);
	return true;
}

static void add_nodes(struct builder *builder, struct map *map, const struct node_record *own)
{
	for (size_t i = 0; i < builder->records->count; i++) {
		const struct named *named = &builder->by_name[i];
		const struct node_record *record = builder->records->at[named->place];

		if (!add_node(map, record, named->name.text, own))
			continue;
		for (size_t j = 0; j < record->end_count; j++)
			builder->slots[builder->first_slots[named->place] + j] = (struct slot){
				.record = record,
				.end = &record_ends(record)[j],
				.node = map->topology->node_count - 1,
			};
	}
}

/* Leaders come before those that follow them, so theirs is known by now. */
static struct slot *find_head(const struct builder *builder, struct slot *slot)
{
	uint64_t incarnation = rte_be_to_cpu_64(slot->end->leader);
	const struct node_record *leader = record_set_find(builder->records, incarnation);
	const struct record_end *end =
		leader != NULL ? record_find_end(leader, slot->end->leader_port) : NULL;

	if (end == slot->end)
		return slot;
	if (end == NULL ||
	    (leader != slot->record && !(record_lists(slot->record, incarnation) &&
					 record_lists(leader, record_incarnation(slot->record)))))
		return NULL;

	size_t first = builder->first_slots[record_set_place(builder->records, incarnation)];

	return builder->slots[first + (end - record_ends(leader))].head;
}

static void attach(struct map *map, const struct slot *slot)
{
	struct slot *head = slot->head;

	if (head == NULL || head->followers < 2)
		return;
	if (head->segment == TOPOLOGY_NONE)
		head->segment = topology_add_segment(map->topology);

	uint32_t end = topology_attach(map->topology, head->segment, slot->node, slot->end->port,
				       rte_be_to_cpu_32(slot->end->rate_kbps) * UINT64_C(1000));

	map->mtus[end] = rte_be_to_cpu_16(slot->end->mtu);
}

static void add_segments(struct builder *builder, struct map *map, size_t slot_count)
{
	for (struct slot *slot = builder->slots; slot < builder->slots + slot_count; slot++) {
		slot->segment = TOPOLOGY_NONE;
		slot->head = slot->record != NULL ? find_head(builder, slot) : NULL;
		if (slot->head != NULL)
			slot->head->followers++;
	}
	for (size_t i = 0; i < builder->records->count; i++) {
		uint32_t place = builder->by_name[i].place;

		for (size_t j = 0; j < builder->records->at[place]->end_count; j++)
			attach(map, &builder->slots[builder->first_slots[place] + j]);
	}
}

static uint32_t node_of(const struct map *map, const struct node_record *record)
{
	return topology_find_node(map->topology, record_name(record).text);
}

void map_build(struct map *map, const struct edition *edition, uint64_t self)
{
	struct builder builder = {.records = &edition->records};
	const struct node_record *own = record_set_find(builder.records, self);
	size_t slot_count = lay_out(&builder);

	*map = (struct map){
		.version = edition->version.number,
		.topology = topology_new(),
		.nodes = NEW_ARRAY(struct map_node, builder.records->count),
		.mtus = NEW_ARRAY(uint16_t, slot_count),
	};
	add_nodes(&builder, map, own);
	add_segments(&builder, map, slot_count);
	map->self = node_of(map, own);
	map->manager =
		node_of(map, record_set_find(builder.records, edition->version.claim.manager));
	free(builder.slots);
	free(builder.first_slots);
	free(builder.by_name);
}

void map_release(struct map *map)
{
	if (map->topology != NULL)
		topology_free(map->topology);
	free(map->nodes);
	free(map->mtus);
	*map = (struct map){0};
}
