/* What commands say to other nodes: descriptions, answers, pulls and their reports, and perf. */
#include "fuzz/harness/play.h"
#include "stream/stream.h"

#define FILES .services = 1U << SERVICE_CAST | 1U << SERVICE_TRANSFER, .has_files = true
#define PERF .services = 1U << SERVICE_PERF
#define BRIEFLY " n2 --size 1k --time 30us"

static const struct play plays[] = {
	{"switch:3", "cast d; cast d --json; show casts", 24, FILES},
	{"switch:2", "copy d n2:; copy n2:d back", 13, FILES},
	{"switch:2", "copy d n2: --dry-run; copy d n2:; copy n2:d back --dry-run", 19, FILES},
	{"switch:2", "perf ping" BRIEFLY "; perf read" BRIEFLY "; perf write" BRIEFLY, 18, PERF},
};

static void run(struct reader input)
{
	play_run(plays, ARRAY_SIZE(plays), input);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, ARRAY_SIZE(plays));
}

const struct part transfer_part = {run, sow, .has_edits = true};
