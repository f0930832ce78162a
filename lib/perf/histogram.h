/* Counts times in constant memory. A percentile is within 0.4% of the true one. */
#pragma once

#include <stdint.h>

#define HISTOGRAM_STEP_BITS 7	/* each doubling is cut into 128 steps */
#define HISTOGRAM_RANGE_BITS 40 /* up to 18 minutes; longer times count as that */
#define HISTOGRAM_BUCKETS ((HISTOGRAM_RANGE_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

/* Ready for use when zeroed. */
struct histogram {
	uint64_t count;
	uint64_t sum_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t ns);
void histogram_merge(struct histogram *sum, const struct histogram *histogram);
/* The least time that `fraction` of the samples don't exceed; 0 without samples. */
uint64_t histogram_percentile(const struct histogram *histogram, double fraction);
