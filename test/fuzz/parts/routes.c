/* The set-up of lines and trees, and the labels and credit that then pass along them. */
#include "fuzz/harness/play.h"
#include "net/datagram.h"
#include "stream/stream.h"

#define SET_UP .services = 1U << SERVICE_ROUTE
#define LINE "n1 n2\nn2 n3"
#define FORK "n1 n2\nn2 n3\nn2 n4"
#define PING "perf ping n3 --time 100us; on n2 show routes"
#define CAST "cast " PLAY_LARGE_FILE "; on n2 show routes"

static const struct play plays[] = {
	{LINE, PING, 5, SET_UP},
	{LINE, PING, 46, .datagrams = 1U << DATAGRAM_ROUTED | 1U << DATAGRAM_CREDIT},
	{"ring:4", PING "; cut n2 n3; run 30ms; " PING, 12, SET_UP},
	{FORK, CAST, 7, SET_UP, .has_files = true},
	{LINE, "perf write n3 --size 64k --time 300us", 46, .datagrams = 1U << DATAGRAM_CREDIT},
};

static void run(struct reader input)
{
	play_run(plays, ARRAY_SIZE(plays), input);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, ARRAY_SIZE(plays));
}

const struct part routes_part = {run, sow, .has_edits = true};
