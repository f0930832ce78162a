/* Has Graphviz lay out a map. Files in memory stand in for pipes, so neither side can block. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "topology/picture.h"

static bool run_graphviz(int input, int output, struct error *error)
{
	char program[] = "dot", format[] = "-Tsvg";
	char *const arguments[] = {program, format, NULL};
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	errno = posix_spawnp(&child, program, &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errno != 0)
		return error_errno(error, "SVG needs the graphviz package (DOT does not): dot");
	if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || status != 0)
		return error_set(error, "Graphviz could not draw the map");
	return true;
}

static char *read_back(int file, struct error *error)
{
	off_t length = lseek(file, 0, SEEK_END);
	char *text = memory_zeroed(length + 1, 1);

	if (pread(file, text, length, 0) == length)
		return text;
	error_errno(error, "cannot read what Graphviz drew");
	free(text);
	return NULL;
}

char *topology_svg(const json_t *map, struct error *error)
{
	char *dot = topology_dot(map);
	char *svg = NULL;
	int input = memfd_create("dot", MFD_CLOEXEC);
	int output = memfd_create("svg", MFD_CLOEXEC);

	if (output < 0 || dprintf(input, "%s", dot) < 0 || lseek(input, 0, SEEK_SET) < 0)
		error_errno(error, "cannot hand the map to Graphviz");
	else if (run_graphviz(input, output, error))
		svg = read_back(output, error);
	close(input);
	close(output);
	free(dot);
	return svg;
}
