#include "discovery/record.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const uint8_t *contacts_of(const struct node_record *record)
{
	return (const uint8_t *)(record_ends(record) + record->end_count);
}

uint64_t record_contact(const struct node_record *record, size_t index)
{
	rte_be64_t contact;

	memcpy(&contact, contacts_of(record) + index * sizeof(contact), sizeof(contact));
	return rte_be_to_cpu_64(contact);
}

bool record_lists(const struct node_record *record, uint64_t contact)
{
	size_t low = 0;
	size_t high = record_contact_count(record);

	while (low < high) {
		size_t middle = (low + high) / 2;
		uint64_t found = record_contact(record, middle);

		if (found == contact)
			return true;
		if (found < contact)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

const struct record_end *record_find_end(const struct node_record *record, unsigned int port)
{
	for (size_t i = 0; i < record->end_count; i++)
		if (record_ends(record)[i].port == port)
			return &record_ends(record)[i];
	return NULL;
}

struct record_name record_name(const struct node_record *record)
{
	struct record_name name = {0};

	memcpy(name.text, (const uint8_t *)record + record_size(record) - record->name_length,
	       record->name_length);
	return name;
}

/* No end comes before its leader, so following leaders from end to end always stops. */
static bool has_sound_ends(const struct node_record *record)
{
	const struct record_end *ends = record_ends(record);

	for (size_t i = 0; i < record->end_count; i++)
		if (ends[i].port >= PORTS_MAX || (i > 0 && ends[i].port <= ends[i - 1].port) ||
		    rte_be_to_cpu_64(ends[i].leader) > record_incarnation(record) ||
		    (ends[i].leader == record->incarnation && ends[i].leader_port > ends[i].port))
			return false;
	return true;
}

static bool is_well_formed(const struct node_record *record)
{
	struct error error;

	for (size_t i = 1; i < record_contact_count(record); i++)
		if (record_contact(record, i) <= record_contact(record, i - 1))
			return false;
	return record->incarnation != 0 && stage_map_is_sound(&record->stages) &&
	       record->name_length < NODE_NAME_SIZE && has_sound_ends(record) &&
	       text_check_node_name(record_name(record).text, &error);
}

const struct node_record *record_read(struct reader *reader)
{
	const struct node_record *record = (const void *)read_span(reader, sizeof(*record));

	if (record != NULL && read_span(reader, record_size(record) - sizeof(*record)) != NULL &&
	    is_well_formed(record))
		return record;
	reader->failed = true;
	return NULL;
}

size_t record_set_place(const struct record_set *set, uint64_t incarnation)
{
	size_t low = 0;
	size_t high = set->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (record_incarnation(set->at[middle]) < incarnation)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct node_record *record_set_find(const struct record_set *set, uint64_t incarnation)
{
	size_t place = record_set_place(set, incarnation);

	return place < set->count && record_incarnation(set->at[place]) == incarnation
		       ? set->at[place]
		       : NULL;
}

void record_set_put(struct record_set *set, const struct node_record *record)
{
	const size_t size = sizeof(const struct node_record *);
	bool is_last = set->count == 0 ||
		       record_incarnation(set->at[set->count - 1]) < record_incarnation(record);
	size_t place = is_last ? set->count : record_set_place(set, record_incarnation(record));

	if (is_last || set->at[place]->incarnation != record->incarnation) {
		set->at = memory_reserve(set->at, &set->capacity, set->count + 1, size);
		memmove(&set->at[place + 1], &set->at[place], (set->count - place) * size);
		set->count++;
	}
	set->at[place] = record;
}
