#include "control/interrupt.h"

#include <errno.h>
#include <signal.h>

#include "base/macros.h"
#include "base/time.h"

static volatile sig_atomic_t caught;
static sig_atomic_t taken;
static struct sigaction previous;

static void note(int number UNUSED)
{
	caught = caught + 1;
}

void interrupt_catch(void)
{
	caught = taken = 0;
	sigaction(SIGINT, &(struct sigaction){.sa_handler = note}, &previous);
}

bool interrupt_release(void)
{
	sigaction(SIGINT, &previous, NULL);
	taken = caught;
	return caught > 0;
}

bool interrupt_take(void)
{
	if (taken == caught)
		return false;
	taken++;
	return true;
}

int interrupt_poll(struct pollfd *watched, uint64_t timeout_ns)
{
	struct timespec timeout = {.tv_sec = (time_t)(timeout_ns / SECOND_NS),
				   .tv_nsec = (long)(timeout_ns % SECOND_NS)};
	sigset_t blocked;
	sigset_t before;

	/* Blocked from the test until the wait, so that none slips in between. */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	pthread_sigmask(SIG_BLOCK, &blocked, &before);
	errno = EINTR;

	int ready = taken == caught ? ppoll(watched, 1, &timeout, &before) : -1;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ready;
}
