/* What the members of a drill give, and should get. Reductions are sums of bytes. */
#pragma once

#include "collective/collective.h"

struct drill_data {
	struct collective_call call; /* normalized; it owns the buffers */
	struct collective_extent extent;
	uint32_t size, rank;
	uint32_t salt; /* so that no result is left over from the operation before */
};

/* These two are slow, and for another thread than an lcore. */
void drill_data_fill(struct drill_data *data);
bool drill_data_check(const struct drill_data *data);
void drill_data_release(struct drill_data *data);
