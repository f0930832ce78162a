#include "store/extent.h"

#include "base/hash.h"
#include "base/memory.h"

struct root {
	char *real;
	char *sent;
	UT_hash_handle hh;
};

static struct root *find_root(const struct extent *extent, const char *real, size_t length)
{
	struct root *root;

	HASH_FIND(hh, extent->roots, real, length, root);
	return root;
}

void extent_add(struct extent *extent, struct place place)
{
	if (find_root(extent, place.real, strlen(place.real)) != NULL)
		return;

	struct root *root = NEW(struct root);

	root->real = string_copy(place.real);
	root->sent = string_copy(place.sent);
	HASH_ADD_KEYPTR(hh, extent->roots, root->real, strlen(root->real), root);
}

void extent_release(struct extent *extent)
{
	struct root *root = extent->roots;

	HASH_CLEAR(hh, extent->roots);
	while (root != NULL) {
		struct root *next = root->hh.next;

		free(root->real);
		free(root->sent);
		free(root);
		root = next;
	}
}

bool extent_excludes(const struct extent *extent, const char *sent, bool is_folder)
{
	for (size_t i = 0; i < extent->selection->exclude_count; i++)
		if (glob_excludes(extent->selection->excludes[i], sent, is_folder))
			return true;
	return path_has_staging(path_last_name(sent));
}

/* A place where nothing lies counts as sent: a link to it is no more broken there than here. */
static bool is_left_out(const struct extent *extent, const char *real, char *sent)
{
	struct stat status = {.st_mode = S_IFREG};
	bool left_out = lstat(real, &status) == 0 && !S_ISREG(status.st_mode) &&
			!S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode);

	for (char *slash = strchr(sent, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		left_out |= extent_excludes(extent, sent, true);
		*slash = '/';
	}
	return left_out || extent_excludes(extent, sent, S_ISDIR(status.st_mode));
}

/* Where a place is sent to, or NULL. free() it. */
static char *sent_path(const struct extent *extent, const char *real)
{
	for (const char *end = real + strlen(real); end != NULL && end > real;
	     end = memrchr(real, '/', (size_t)(end - real))) {
		const struct root *root = find_root(extent, real, (size_t)(end - real));

		if (root == NULL)
			continue;

		char *sent = path_join(root->sent, end + strspn(end, "/"));

		if (!is_left_out(extent, real, sent))
			return sent;
		free(sent);
	}
	return NULL;
}

/* Whether the target's text names the same place in both worlds. */
static bool means_the_same(const struct extent *extent, struct place folder, const char *target)
{
	if (link_climb(target) < 0)
		return false;

	char *real = link_resolve(folder.real, target);
	char *there = link_resolve(folder.sent, target);
	char *sent = real != NULL ? sent_path(extent, real) : NULL;
	bool same = there != NULL && sent != NULL && strcmp(there, sent) == 0;

	free(real);
	free(there);
	free(sent);
	return same;
}

/* Such a link is refused or followed in its own turn. */
static bool leads_to_link(struct place folder, const char *target)
{
	char *path = path_join(folder.real, target);
	struct stat status;
	bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);

	free(path);
	return is_link;
}

char *extent_link_target(const struct extent *extent, struct place folder, const char *target)
{
	char *path = path_join(target[0] == '/' ? "" : folder.real, target);
	char *end = tree_resolve(extent->tree, path);
	char *sent = end != NULL ? sent_path(extent, end) : NULL;
	char *result = NULL;

	if (means_the_same(extent, folder, target) &&
	    (end == NULL || sent != NULL || leads_to_link(folder, target)))
		result = string_copy(target);
	else if (sent != NULL)
		result = link_between(folder.sent, sent);
	free(path);
	free(end);
	free(sent);
	return result;
}
