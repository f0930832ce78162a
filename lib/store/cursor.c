#include "store/cursor.h"

#include <errno.h>
#include <stdio.h>

#include "store/file.h"

struct cursor cursor_at(const struct manifest *manifest, int top)
{
	return (struct cursor){.manifest = manifest, .top = top, .fd = -1};
}

void cursor_close(struct cursor *cursor)
{
	cursor_forget(cursor);
	close_fd(&cursor->top);
}

void cursor_forget(struct cursor *cursor)
{
	close_fd(&cursor->fd);
	cursor->folder = 0;
}

int cursor_folder(struct cursor *cursor, uint32_t folder)
{
	if (folder == 0)
		return cursor->top;
	if (folder != cursor->folder) {
		cursor_forget(cursor);
		cursor->folder = folder;
		cursor->fd = open_folder(cursor->top, manifest_path(cursor->manifest, folder).text);
		cursor->failure = errno;
	}
	if (cursor->fd < 0)
		errno = cursor->failure;
	return cursor->fd;
}

int cursor_parent(struct cursor *cursor, uint32_t index)
{
	return cursor_folder(cursor, cursor->manifest->entries[index].parent);
}

bool cursor_stat(struct cursor *cursor, uint32_t index, struct stat *status)
{
	int parent = cursor_parent(cursor, index);

	return parent >= 0 && fstatat(parent, cursor->manifest->entries[index].name, status,
				      AT_SYMLINK_NOFOLLOW) == 0;
}

int cursor_open_to_read(struct cursor *cursor, uint32_t index)
{
	int parent = cursor_parent(cursor, index);

	return parent < 0 ? -1 : open_to_read(parent, cursor->manifest->entries[index].name);
}

bool cursor_move(struct cursor *from, struct cursor *to, uint32_t index)
{
	const char *name = from->manifest->entries[index].name;
	int old_parent = cursor_parent(from, index);
	int new_parent = old_parent < 0 ? -1 : cursor_parent(to, index);

	return new_parent >= 0 && renameat(old_parent, name, new_parent, name) == 0;
}
