#include "store/path.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

struct name {
	const char *text;
	size_t length;
};

static bool name_is(struct name name, const char *word)
{
	/* Some file systems ignore case. */
	return name.length == strlen(word) && strncasecmp(name.text, word, name.length) == 0;
}

/* Steps through a path, over "." and repeated slashes. */
static bool next_name(const char **path, struct name *name)
{
	do {
		name->text = *path + strspn(*path, "/");
		name->length = strcspn(name->text, "/");
		*path = name->text + name->length;
	} while (name_is(*name, "."));
	return name->length > 0;
}

static size_t append_name(char *path, size_t length, struct name name)
{
	if (length > 0 && path[length - 1] != '/')
		path[length++] = '/';
	memcpy(path + length, name.text, name.length);
	path[length + name.length] = '\0';
	return length + name.length;
}

bool name_is_allowed(const char *name)
{
	struct name whole = {name, strlen(name)};

	return whole.length > 0 && whole.length <= NAME_MAX && strchr(name, '/') == NULL &&
	       !name_is(whole, ".") && !name_is(whole, "..") && !name_is(whole, STAGING_FOLDER);
}

bool path_has_staging(const char *path)
{
	for (struct name name; next_name(&path, &name);)
		if (name_is(name, STAGING_FOLDER))
			return true;
	return false;
}

bool path_clean(const char *typed, char clean[PATH_MAX], struct error *error)
{
	const char *rest = typed;
	size_t length = 0;

	if (strlen(typed) >= PATH_MAX)
		return error_set(error, "\"%.60s...\" is longer than %d bytes", typed,
				 PATH_MAX - 1);
	if (typed[0] == '/')
		return error_set(error, "\"%s\" is absolute: give a path relative to the inbox",
				 typed);
	if (path_has_staging(typed))
		return error_set(error, "\"%s\": the name " STAGING_FOLDER " is reserved", typed);
	clean[0] = '\0';
	for (struct name name; next_name(&rest, &name);) {
		if (name_is(name, ".."))
			return error_set(error, "\"%s\": \"..\" could leave the inbox", typed);
		if (name.length > NAME_MAX)
			return error_set(error, "\"%.60s...\": a name is longer than %d bytes",
					 name.text, NAME_MAX);
		length = append_name(clean, length, name);
	}
	return true;
}

const char *path_last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash != NULL ? slash + 1 : path;
}

char *path_join(const char *folder, const char *name)
{
	bool slash = *folder != '\0' && *name != '\0' && folder[strlen(folder) - 1] != '/';

	return string_format("%s%s%s", folder, slash ? "/" : "", name);
}

const char *path_below(const char *folder, const char *path)
{
	struct name outer;
	struct name inner;

	while (next_name(&folder, &outer))
		if (!next_name(&path, &inner) || inner.length != outer.length ||
		    memcmp(inner.text, outer.text, outer.length) != 0)
			return NULL;
	return path + strspn(path, "/");
}

int link_climb(const char *target)
{
	bool descended = false;
	int climb = 0;

	if (target[0] == '/' || target[0] == '\0')
		return -1;
	for (struct name name; next_name(&target, &name);) {
		if (!name_is(name, ".."))
			descended = true;
		else if (descended)
			return -1;
		else
			climb++;
	}
	return climb;
}

char *link_resolve(const char *folder, const char *target)
{
	size_t top = folder[0] == '/' ? 1 : 0;
	size_t length = strlen(folder);
	char *path = memory_raw(length + strlen(target) + 2);

	memcpy(path, folder, length + 1);
	for (struct name name; next_name(&target, &name);) {
		if (!name_is(name, "..")) {
			length = append_name(path, length, name);
			continue;
		}
		if (length == top) {
			free(path);
			return NULL;
		}
		length = MAX((size_t)(path_last_name(path) - path), top + 1) - 1;
		path[length] = '\0';
	}
	return path;
}

char *link_between(const char *folder, const char *path)
{
	char *above = string_copy(folder);
	char *climb = string_copy("");

	while (path_below(above, path) == NULL) {
		char *longer = path_join(climb, "..");

		above[MAX(path_last_name(above) - above, 1) - 1] = '\0';
		free(climb);
		climb = longer;
	}

	const char *descent = path_below(above, path);
	char *target = path_join(climb, *climb == '\0' && *descent == '\0' ? "." : descent);

	free(climb);
	free(above);
	return target;
}

bool glob_excludes(const char *glob, const char *path, bool is_folder)
{
	bool anchored = glob[0] == '/' || strncmp(glob, "./", 2) == 0;
	char pattern[PATH_MAX];
	size_t length = 0;

	if (*glob == '\0' || strlen(glob) >= PATH_MAX ||
	    (glob[strlen(glob) - 1] == '/' && !is_folder))
		return false;
	pattern[0] = '\0';
	for (struct name name; next_name(&glob, &name);)
		length = append_name(pattern, length, name);
	for (struct name name; next_name(&path, &name);) {
		if (fnmatch(pattern, name.text, FNM_PATHNAME) == 0)
			return true;
		if (anchored)
			break;
	}
	return false;
}
