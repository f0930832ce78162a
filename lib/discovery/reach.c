#include "discovery/reach.h"

#include <string.h>

#include "base/memory.h"

static void visit_contacts(struct reach *reach, uint32_t node)
{
	const struct record_set *set = reach->set;
	const struct node_record *record = set->at[node];

	for (size_t i = 0; i < record_contact_count(record) && reach->count < NODES_MAX; i++) {
		uint64_t contact = record_contact(record, i);
		size_t place = record_set_place(set, contact);

		if (place < set->count && reach->previous[place] == REACH_NONE &&
		    record_incarnation(set->at[place]) == contact &&
		    record_lists(set->at[place], record_incarnation(record))) {
			reach->previous[place] = node;
			reach->order[reach->count++] = place;
		}
	}
}

struct reach reach_from(const struct record_set *set, uint64_t from)
{
	uint32_t first = record_set_place(set, from);
	struct reach reach = {
		.set = set,
		.previous = NEW_ARRAY(uint32_t, set->count),
		.order = NEW_ARRAY(uint32_t, set->count),
		.count = 1,
	};

	memset(reach.previous, 0xff, set->count * sizeof(uint32_t));
	reach.previous[first] = first;
	reach.order[0] = first;
	for (size_t i = 0; i < reach.count; i++)
		visit_contacts(&reach, reach.order[i]);
	return reach;
}

void reach_release(struct reach *reach)
{
	free(reach->previous);
	free(reach->order);
}

uint32_t reach_find(const struct reach *reach, uint64_t incarnation)
{
	size_t place = record_set_place(reach->set, incarnation);

	return place < reach->set->count && reach->previous[place] != REACH_NONE &&
			       record_incarnation(reach->set->at[place]) == incarnation
		       ? place
		       : REACH_NONE;
}

struct hops reach_hops(const struct reach *reach, uint32_t node, uint64_t beyond)
{
	size_t count = 1;

	for (uint32_t at = node; reach->previous[at] != at; at = reach->previous[at])
		count++;

	struct hops hops = {NEW_ARRAY(uint64_t, count + 1), count + (beyond != 0)};

	hops.at[count] = beyond;
	for (uint32_t at = node; count > 0; at = reach->previous[at])
		hops.at[--count] = record_incarnation(reach->set->at[at]);
	return hops;
}
