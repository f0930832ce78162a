#include "node/linger.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/time.h"

/* A round trip on a LAN to a program, with every thread on the way asleep. */
#define LINGER_NS (200 * MICROSECOND_NS)
#define QUICK_RETURNS_MIN 8 /* more than a command's few messages make */

void linger_open(struct lingerer *linger)
{
	cpu_set_t cores;

	sched_getaffinity(0, sizeof(cores), &cores);
	*linger = (struct lingerer){.load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
				    .cores = CPU_COUNT(&cores)};
}

void linger_close(struct lingerer *linger)
{
	close(linger->load_fd);
}

void linger_on_work(struct lingerer *linger, uint64_t began_ns, uint64_t ended_ns)
{
	if (began_ns - linger->worked_ns >= LINGER_NS)
		linger->quick_returns = 0;
	else if (linger->idle && linger->quick_returns < QUICK_RETURNS_MIN)
		linger->quick_returns++;
	linger->worked_ns = ended_ns;
	linger->idle = false;
}

/* The fourth field begins with the number of threads that run or wait to, as in "0 0 0 2/80 9". */
static bool has_core_to_spare(const struct lingerer *linger)
{
	char text[128] = "";

	if (pread(linger->load_fd, text, sizeof(text) - 1, 0) <= 0)
		return false;
	text[strcspn(text, "/")] = '\0';

	const char *field = strrchr(text, ' ');

	return field != NULL && strtoul(field, NULL, 10) <= linger->cores;
}

bool linger_goes_on(struct lingerer *linger, uint64_t now_ns)
{
	linger->idle = true;
	return linger->quick_returns == QUICK_RETURNS_MIN &&
	       now_ns < linger->worked_ns + LINGER_NS && has_core_to_spare(linger);
}
