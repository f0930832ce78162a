/* A child process waits for the end of a pipe, and then removes the folder. */
#include "lab/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

#define WALK_DESCRIPTORS 32
#define NAMES_MAX 10000

/* A cast may have brought folders that even their owner can't write to. */
static int open_up(const char *path, const struct stat *status, int type, struct FTW *walk UNUSED)
{
	if ((type == FTW_D || type == FTW_DNR) && (status->st_mode & S_IRWXU) != S_IRWXU)
		chmod(path, S_IRWXU);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			struct FTW *walk UNUSED)
{
	remove(path);
	return 0;
}

static _Noreturn void run_janitor(const char *path, int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	dup2(lifeline, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	nftw(path, open_up, WALK_DESCRIPTORS, FTW_PHYS);
	nftw(path, remove_entry, WALK_DESCRIPTORS, FTW_PHYS | FTW_DEPTH);
	_exit(EXIT_SUCCESS);
}

/* The first free name and not a random one, so that the same run prints the same paths. */
static char *make_folder(struct error *error)
{
	const char *base = getenv("TMPDIR");
	char *real = NULL;
	bool taken = true;

	if (base == NULL || base[0] == '\0')
		base = P_tmpdir;
	for (unsigned int i = 0; taken && i < NAMES_MAX; i++) {
		char *path = string_format("%s/weft-lab-%04u", base, i);

		if (mkdir(path, S_IRWXU) == 0)
			real = realpath(path, NULL);
		taken = real == NULL && errno == EEXIST;
		if (real == NULL)
			error_errno(error, "cannot make a temporary folder in %s", base);
		free(path);
	}
	return real;
}

bool scratch_open(struct scratch *scratch, struct error *error)
{
	int ends[2];

	*scratch = (struct scratch){.janitor = -1};
	if (pipe2(ends, O_CLOEXEC) < 0)
		return error_errno(error, "cannot make a pipe");

	char *path = make_folder(error);

	if (path != NULL && (scratch->janitor = fork()) == 0)
		run_janitor(path, ends[0]);
	if (path != NULL && scratch->janitor < 0) {
		error_errno(error, "cannot start a process");
		rmdir(path);
	}
	close(ends[0]);
	if (scratch->janitor < 0) {
		close(ends[1]);
		free(path);
		return false;
	}
	scratch->path = path;
	scratch->lifeline = ends[1];
	return true;
}

void scratch_close(struct scratch *scratch)
{
	if (scratch->path == NULL)
		return;
	close(scratch->lifeline);
	while (waitpid(scratch->janitor, NULL, 0) < 0 && errno == EINTR)
		continue;
	free(scratch->path);
	scratch->path = NULL;
}
