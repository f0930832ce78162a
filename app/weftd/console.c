#include "console.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/sibling.h"

/* With none of the signals that weftd blocks or ignores. */
static bool spawn_shell(pid_t *pid, const char *socket, struct error *error)
{
	const char *const arguments[] = {"weft", "--socket", socket, NULL};
	char *path = sibling_path("weft");
	posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

	int failure = posix_spawnp(pid, path, NULL, &attributes, (char *const *)arguments, environ);

	posix_spawnattr_destroy(&attributes);
	free(path);
	errno = failure;
	return failure == 0 || error_errno(error, "-i needs weft, beside weftd or on PATH");
}

static void shell_ended(void *context, uint32_t events UNUSED)
{
	struct console *console = context;

	*console->ended = true;
	console_close(console);
}

bool console_open(struct console *console, struct reactor *reactor, const char *socket, bool *ended,
		  struct error *error)
{
	if (!spawn_shell(&console->pid, socket, error))
		return false;

	int fd = (int)syscall(SYS_pidfd_open, console->pid, 0);

	console->ended = ended;
	watch_init(&console->watch, reactor, fd, shell_ended, console);
	if (fd < 0)
		return error_errno(error, "cannot watch the shell");
	watch_set(&console->watch, EPOLLIN);
	return true;
}

/* On SIGHUP the line editor puts the terminal back as it found it. */
void console_close(struct console *console)
{
	if (console->pid == 0)
		return;
	watch_set(&console->watch, 0);
	close(console->watch.fd);
	kill(console->pid, SIGHUP);
	kill(console->pid, SIGCONT);
	waitpid(console->pid, NULL, 0);
	console->pid = 0;
}
