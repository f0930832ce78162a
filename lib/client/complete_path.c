/* Completes the names of files. */
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "client/complete.h"

/* A name with control characters would act on the terminal when it is listed or inserted. */
static bool is_offered(const char *name, const char *begun)
{
	char *escaped = text_escape(name);
	bool printable = strcmp(escaped, name) == 0;

	free(escaped);
	return printable && strncmp(name, begun, strlen(begun)) == 0 &&
	       (name[0] != '.' || begun[0] == '.');
}

void completion_offer_paths(struct completion *completion, size_t lead)
{
	const char *path = completion->typed + lead;
	const char *slash = strrchr(path, '/');
	const char *begun = slash != NULL ? slash + 1 : path;
	char *folder = string_format("%.*s.", (int)(begun - path), path);
	DIR *listing = opendir(folder);
	const struct dirent *entry;

	free(folder);
	if (listing == NULL)
		return;
	while ((entry = readdir(listing)) != NULL) {
		struct stat status;

		if (!is_offered(entry->d_name, begun))
			continue;

		bool is_folder = fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
				 S_ISDIR(status.st_mode);

		completion_offer(completion,
				 string_format("%.*s%s%s", (int)(begun - completion->typed),
					       completion->typed, entry->d_name,
					       is_folder ? "/" : ""),
				 NULL, is_folder);
	}
	closedir(listing);
}
