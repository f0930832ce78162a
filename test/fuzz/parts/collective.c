/* The messages of groups: joining, plans, parts and results. */
#include "fuzz/harness/play.h"
#include "stream/stream.h"

#define GROUPS .services = 1U << SERVICE_COLLECTIVE
#define ONCE " --count 1 --size "

static const struct play plays[] = {
	{"switch:3", "perf allreduce" ONCE "64", 45, GROUPS},
	{"switch:2", "perf alltoall" ONCE "40k", 52, GROUPS},
	{"n1 n2\nn2 n3", "perf gather" ONCE "64", 45, GROUPS},
	{"switch:3", "perf broadcast" ONCE "1M", 77, GROUPS | 1U << SERVICE_CAST},
};

static void run(struct reader input)
{
	play_run(plays, ARRAY_SIZE(plays), input);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, ARRAY_SIZE(plays));
}

const struct part collective_part = {run, sow, .has_edits = true};
