#include "flow/two_way.h"

#include "base/macros.h"
#include "base/time.h"

/* To receive less than this part of what is sent delays acknowledgements little. */
#define RECEIVED_DIVISOR 4
#define EVIDENCE_MIN 2 /* rounds, since one may span a pause in which an answer came */
#define EVIDENCE_MAX 8

/* More than two trains, for each of a port's flows. Beyond so many, they share. */
#define TRAINS_WINDOW 140000.0
#define FULL_FLOWS 8
/* Or the path, and a queue at each of its ends. */
#define QUEUE_NS (400 * MICROSECOND_NS)
#define BASE_RTTS 2
/* The slower direction catches up, but may have a bottleneck of its own. */
#define CATCH_UP_MAX 2.0

static void average(double *mean, uint64_t sample)
{
	*mean += ((double)sample - *mean) / 4;
}

void two_way_on_round(struct two_way *two_way, const struct port_traffic *port, uint64_t own,
		      bool busy)
{
	uint64_t received = port->received - two_way->seen.received;
	uint64_t delivered = port->delivered - two_way->seen.delivered;

	two_way->seen = *port;
	if (!busy)
		return;
	average(&two_way->received, received);
	average(&two_way->delivered, delivered);
	average(&two_way->own, own);
	if (received > delivered / RECEIVED_DIVISOR)
		two_way->evidence = MIN(two_way->evidence + 1, EVIDENCE_MAX);
	else if (two_way->evidence > 0)
		two_way->evidence--;
}

bool two_way_holds(const struct two_way *two_way)
{
	return two_way->evidence >= EVIDENCE_MIN && two_way->delivered > 0;
}

uint64_t two_way_window(const struct two_way *two_way, double rate, uint64_t base_rtt_ns)
{
	if (!two_way_holds(two_way))
		return 0;

	double catch_up = CLAMP(two_way->received / two_way->delivered, 1.0, CATCH_UP_MAX);
	double trains = TRAINS_WINDOW * MIN(FULL_FLOWS * two_way->own / two_way->delivered, 1.0);
	double path = catch_up * rate * (double)(QUEUE_NS + BASE_RTTS * base_rtt_ns);

	/* Where it can, it is the same at both ends, and so leaves out the estimate of the rate. */
	return (uint64_t)MAX(trains, path + MIN(trains, rate * (double)base_rtt_ns));
}
