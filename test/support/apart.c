#include "support/apart.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/fixture.h"
#include "support/test.h"

#define CPU_SECONDS_MAX 60

int apart_run(void (*trial)(void *context), void *context)
{
	int status;

	fflush(NULL);

	pid_t child = fork();

	assert_true(child >= 0);
	if (child == 0) {
		setenv("CMOCKA_TEST_ABORT", "1", true);
		setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS_MAX, CPU_SECONDS_MAX});
		trial(context);
		exit(EXIT_SUCCESS);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

void *apart_share(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(memory, MAP_FAILED);
	return memory;
}

struct seeds apart_seeds(unsigned int usual)
{
	const char *first = getenv("WEFT_FIRST_SEED");

	return (struct seeds){first != NULL ? strtoul(first, NULL, 10) : 1, fixture_seeds(usual)};
}

void apart_blame(unsigned int seed, int status)
{
	print_error("\n%s; repeat it with WEFT_LOG=1 WEFT_FIRST_SEED=%u WEFT_SEEDS=1 %s\n",
		    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "Failed", seed,
		    program_invocation_name);
}
