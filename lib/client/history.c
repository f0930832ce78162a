#include "client/history.h"

#include <sys/stat.h>

#include "base/folder.h"
#include "base/memory.h"

#define HISTORY_LINES 1000

/* Beside the nodes' folders, whose names never begin with a dot. NULL for a user without a home. */
static char *history_path(bool make_folder)
{
	char *folder = folder_of_state();
	bool usable = folder != NULL && (!make_folder || make_folders(folder, S_IRWXU));
	char *path = usable ? string_format("%s/.history", folder) : NULL;

	free(folder);
	return path;
}

History *history_open(void)
{
	History *lines = history_init();
	char *path = history_path(false);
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
	char *path = history_path(true);
	HistEvent event;

	history(lines, &event, H_ENTER, line);
	history(saved, &event, H_ENTER, line);
	if (path != NULL)
		history(saved, &event, H_SAVE, path);
	history_end(saved);
	free(path);
}
