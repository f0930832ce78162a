#include "store/loans.h"

#include <unistd.h>

int loans_get(struct loans *loans, int agent, uint32_t index, const struct range_set *wanted,
	      struct error *error)
{
	size_t count = 0;

	for (size_t i = 0; i < loans->count; i++)
		if (loans->entries[i] == index)
			return loans->fds[i];
	loans_return(loans);
	for (size_t i = range_set_find(wanted, index); i < wanted->count && count < LOANS_MAX; i++)
		for (uint64_t entry = MAX(index, wanted->ranges[i].start);
		     entry < wanted->ranges[i].end && count < LOANS_MAX; entry++)
			loans->entries[count++] = (uint32_t)entry;
	if (!agent_lend(agent, loans->entries, count, loans->fds, error))
		return -1;
	loans->count = count;
	return loans->fds[0];
}

void loans_return(struct loans *loans)
{
	for (size_t i = 0; i < loans->count; i++)
		close(loans->fds[i]);
	loans->count = 0;
}
