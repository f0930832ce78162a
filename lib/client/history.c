#include "client/history.h"

#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"

#define HISTORY_LINES 1000

/* Beside the nodes' folders, whose names never begin with a dot. NULL for a user without a home. */
static char *history_path(void)
{
	const char *state = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");

	if (state != NULL && state[0] == '/')
		return string_format("%s/weft/.history", state);
	return home != NULL && home[0] == '/' ? string_format("%s/.local/state/weft/.history", home)
					      : NULL;
}

static void make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
		*slash = '\0';
		mkdir(path, S_IRWXU);
	}
}

History *history_open(void)
{
	History *lines = history_init();
	char *path = history_path();
	HistEvent event;

	history(lines, &event, H_SETSIZE, HISTORY_LINES);
	history(lines, &event, H_SETUNIQUE, 1);
	if (path != NULL)
		history(lines, &event, H_LOAD, path);
	free(path);
	return lines;
}

/* A shell works without its history, so a file that cannot be written is no error. */
void history_keep(History *lines, const char *line)
{
	History *saved = history_open();
	char *path = history_path();
	HistEvent event;

	history(lines, &event, H_ENTER, line);
	history(saved, &event, H_ENTER, line);
	if (path != NULL) {
		make_parents(path);
		history(saved, &event, H_SAVE, path);
	}
	history_end(saved);
	free(path);
}
