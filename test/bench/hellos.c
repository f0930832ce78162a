/* How long the nodes of one simulated rail take to meet: bench_hellos [NODES [LOSS]]. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "test/support/fixture.h"

int main(int argc, char **argv)
{
	const struct fixture_config config = {
		.hosts = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000,
		.link.loss = argc > 2 ? strtod(argv[2], NULL) : 0.01,
		.neighbours = true,
	};
	uint64_t start_ns = clock_now_ns();
	struct fixture *fixture = fixture_new(&config);
	uint64_t simulated_start_ns = fixture->timers.now_ns;
	struct rusage usage;

	fixture_meet(fixture);
	getrusage(RUSAGE_SELF, &usage);
	printf("%u nodes met in %.2f s (%.3f s simulated) and %ld MB; the first heard %" PRIu64
	       " hellos\n",
	       config.hosts, (double)(clock_now_ns() - start_ns) / SECOND_NS,
	       (double)(fixture->timers.now_ns - simulated_start_ns) / SECOND_NS,
	       usage.ru_maxrss / 1024, fixture_counter(&fixture->hosts[0], "hello.received"));
	fixture_free(fixture);
	return 0;
}
