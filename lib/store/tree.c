#include "store/tree.h"

#include <errno.h>

#include "base/memory.h"
#include "store/file.h"

struct tree *tree_new(const char *fence, struct error *error)
{
	struct tree *tree = NEW(struct tree);

	tree->folder_fd = -1;
	tree->fence = realpath(fence, NULL);
	tree->fence_fd = tree->fence != NULL ? open(tree->fence, O_PATH | O_CLOEXEC) : -1;
	if (tree->fence_fd >= 0)
		return tree;
	error_errno(error, "cannot open %s", fence);
	tree_free(tree);
	return NULL;
}

void tree_free(struct tree *tree)
{
	if (tree == NULL)
		return;
	for (size_t i = 0; i < tree->origin_count; i++)
		free(tree->origins[i]);
	free(tree->origins);
	manifest_release(&tree->manifest);
	close_fd(&tree->fence_fd);
	close_fd(&tree->folder_fd);
	free(tree->fence);
	free(tree);
}

bool tree_add(struct tree *tree, const struct entry *entry, const char *origin, struct error *error)
{
	if (!manifest_add(&tree->manifest, entry, error))
		return false;
	RESERVE(tree->origins, tree->origin_capacity, tree->manifest.count);
	while (tree->origin_count < tree->manifest.count - 1)
		tree->origins[tree->origin_count++] = NULL;
	tree->origins[tree->origin_count++] = origin != NULL ? string_copy(origin) : NULL;
	return true;
}

char *tree_resolve(const struct tree *tree, const char *path)
{
	char *real = realpath(path, NULL);
	const char *inside = real != NULL ? path_below(tree->fence, real) : NULL;

	if (real == NULL || (inside != NULL && !path_has_staging(inside)))
		return real;
	free(real);
	errno = EXDEV;
	return NULL;
}

int tree_open_real(const struct tree *tree, const char *real, int flags)
{
	return open_beneath(tree->fence_fd, path_below(tree->fence, real), flags);
}

static char *real_path_of(const struct tree *tree, uint32_t index)
{
	const struct entry *entry = &tree->manifest.entries[index];

	if (tree->origins[index] != NULL)
		return string_copy(tree->origins[index]);

	char *folder = real_path_of(tree, entry->parent);
	char *path = path_join(folder, entry->name);

	free(folder);
	return path;
}

static int open_file(struct tree *tree, uint32_t index)
{
	const struct entry *entry = &tree->manifest.entries[index];

	if (tree->origins[index] != NULL)
		return open_to_read(tree->fence_fd, path_below(tree->fence, tree->origins[index]));
	if (tree->folder_fd < 0 || tree->folder != entry->parent) {
		char *real = real_path_of(tree, entry->parent);

		close_fd(&tree->folder_fd);
		tree->folder = entry->parent;
		tree->folder_fd = tree_open_real(tree, real, O_PATH | O_DIRECTORY);
		free(real);
	}
	return tree->folder_fd < 0 ? -1 : open_to_read(tree->folder_fd, entry->name);
}

int tree_open(struct tree *tree, uint32_t index, struct error *error)
{
	if (index >= tree->manifest.count || tree->manifest.entries[index].kind != ENTRY_FILE) {
		error_set(error, "the node asked for a file that was not offered");
		return -1;
	}

	int fd = open_file(tree, index);

	if (fd < 0)
		error_errno(error, "cannot open \"%s\"",
			    manifest_source_path(&tree->manifest, index).text);
	return fd;
}
