#include "perf/histogram.h"

#include <math.h>

#include "base/macros.h"

#define STEPS (1U << HISTOGRAM_STEP_BITS)

/* As in a floating-point number: the exponent, then the bits that follow the leading 1. */
static size_t bucket_of(uint64_t ns)
{
	uint64_t value = MIN(ns, (UINT64_C(1) << HISTOGRAM_RANGE_BITS) - 1);
	unsigned int shift =
		63U - (unsigned int)__builtin_clzll(value | STEPS) - HISTOGRAM_STEP_BITS;

	return (size_t)shift * STEPS + (value >> shift);
}

static uint64_t middle_of(size_t bucket)
{
	size_t shift = MAX(bucket / STEPS, 1) - 1;

	return ((bucket - shift * STEPS) << shift) + ((UINT64_C(1) << shift) >> 1);
}

static void widen(struct histogram *histogram, uint64_t min_ns, uint64_t max_ns)
{
	histogram->min_ns = histogram->count == 0 ? min_ns : MIN(histogram->min_ns, min_ns);
	histogram->max_ns = MAX(histogram->max_ns, max_ns);
}

void histogram_add(struct histogram *histogram, uint64_t ns)
{
	widen(histogram, ns, ns);
	histogram->count++;
	histogram->sum_ns += ns;
	histogram->buckets[bucket_of(ns)]++;
}

void histogram_merge(struct histogram *sum, const struct histogram *histogram)
{
	if (histogram->count == 0)
		return;
	widen(sum, histogram->min_ns, histogram->max_ns);
	sum->count += histogram->count;
	sum->sum_ns += histogram->sum_ns;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		sum->buckets[i] += histogram->buckets[i];
}

uint64_t histogram_percentile(const struct histogram *histogram, double fraction)
{
	uint64_t rank = (uint64_t)ceil(fraction * (double)histogram->count);
	uint64_t seen = histogram->buckets[0];
	size_t bucket = 0;

	while (seen < rank)
		seen += histogram->buckets[++bucket];
	return CLAMP(middle_of(bucket), histogram->min_ns, histogram->max_ns);
}
