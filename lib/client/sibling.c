#include "client/sibling.h"

#include <libgen.h>
#include <unistd.h>

#include "base/memory.h"

char *sibling_path(const char *name)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (self == NULL)
		return string_copy(name);

	const char *folder = dirname(self);
	char *path = string_format("%s/%s", folder, name);

	if (access(path, X_OK) != 0) {
		free(path);
		path = string_format("%s/../%s/%s", folder, name, name);
	}
	if (access(path, X_OK) != 0) {
		free(path);
		path = string_copy(name);
	}
	free(self);
	return path;
}
