/* Elections, probes, reports and maps, from a cold start and after a change. */
#include "fuzz/harness/play.h"
#include "stream/stream.h"

#define DISCOVERY .services = 1U << SERVICE_DISCOVERY
#define RAIL_AND_CABLES "n1 n2 n3\nn3 n4\nn4 n1"

static const struct play plays[] = {
	{"n1 n2\nn2 n3", "show map; on n3 show map --dot --load", 34, DISCOVERY,
	 .from_start = true},
	{RAIL_AND_CABLES, "on n4 show map --json; show nodes", 48, DISCOVERY, .from_start = true},
	{"ring:3", "cut n2 n3; run 30ms; mend n2 n3; run 30ms; on n2 check map ring:3", 24,
	 DISCOVERY},
	{"n1 n2\nn2 n3", "on n3 rediscover --full; on n2 show map --load --routes", 14, DISCOVERY},
	{RAIL_AND_CABLES, "on n4 rediscover; cut n3 n4; run 30ms; on n3 show map", 28, DISCOVERY},
};

static void run(struct reader input)
{
	play_run(plays, ARRAY_SIZE(plays), input);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, ARRAY_SIZE(plays));
}

const struct part discovery_part = {run, sow, .has_edits = true};
