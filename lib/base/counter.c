#include "base/counter.h"

#include <string.h>

#include "base/memory.h"

uint64_t *counters_of(struct counters *counters, const struct counter_table *table)
{
	struct counter_group **group = &counters->first;

	while (*group != NULL && (*group)->table != table)
		group = &(*group)->next;
	if (*group == NULL) {
		*group = memory_zeroed(1, sizeof(**group) + table->count * sizeof(uint64_t));
		(*group)->table = table;
	}
	return (*group)->values;
}

const uint64_t *counters_find(const struct counters *counters, const char *name)
{
	for (const struct counter_group *group = counters->first; group; group = group->next) {
		const struct counter_table *table = group->table;
		size_t length = strlen(table->layer);

		if (strncmp(name, table->layer, length) != 0 || name[length] != '.')
			continue;
		for (size_t i = 0; i < table->count; i++)
			if (strcmp(name + length + 1, table->counters[i].name) == 0)
				return &group->values[i];
	}
	return NULL;
}

void counters_add(struct counters *sum, const struct counters *counters)
{
	for (const struct counter_group *group = counters->first; group; group = group->next) {
		uint64_t *values = counters_of(sum, group->table);

		for (size_t i = 0; i < group->table->count; i++)
			values[i] += group->values[i];
	}
}

void counters_release(struct counters *counters)
{
	while (counters->first != NULL) {
		struct counter_group *group = counters->first;

		counters->first = group->next;
		free(group);
	}
}
