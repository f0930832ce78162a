#include "control/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "control/socket_path.h"

#define OWNER_ONLY (S_IRUSR | S_IWUSR)

static bool make_folder(const char *path, struct error *error)
{
	char *copy = string_copy(path);
	const char *folder = dirname(copy);
	bool ok = mkdir(folder, S_IRWXU) == 0 || errno == EEXIST ||
		  error_errno(error, "cannot create %s for the control socket", folder);

	free(copy);
	return ok;
}

static bool take_lock(struct listener *listener, struct error *error)
{
	struct stat status;

	for (;;) {
		listener->lock = open(listener->lock_path,
				      O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, OWNER_ONLY);
		if (listener->lock < 0)
			return error_errno(error, "cannot create %s", listener->lock_path);
		if (flock(listener->lock, LOCK_EX | LOCK_NB) < 0)
			return error_set(error,
					 "another weftd uses %s; stop it, or give this one another "
					 "--name or --socket",
					 listener->path);
		/* A daemon that was stopping may have removed the file since it was opened. */
		if (fstat(listener->lock, &status) < 0 || status.st_nlink > 0)
			return true;
		close(listener->lock);
	}
}

/* Only a socket that nobody listens on is removed. */
static bool remove_stale(const char *path, struct error *error)
{
	struct stat status;

	if (lstat(path, &status) < 0)
		return true;
	if (!S_ISSOCK(status.st_mode))
		return error_set(error, "%s exists and is not a socket", path);

	int fd = socket_path_connect(path, error);

	if (fd >= 0) {
		close(fd);
		return error_set(error, "another program listens on %s", path);
	}
	return errno == ECONNREFUSED &&
	       (unlink(path) == 0 || error_errno(error, "cannot remove the old socket %s", path));
}

static bool start_listening(struct listener *listener, const struct sockaddr_un *address,
			    struct error *error)
{
	listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	/* Nobody can connect before listen(), so the mode is right in time. */
	if (listener->fd < 0 ||
	    bind(listener->fd, (const struct sockaddr *)address, sizeof(*address)) < 0 ||
	    chmod(listener->path, OWNER_ONLY) < 0 || listen(listener->fd, SOMAXCONN) < 0)
		return error_errno(error, "cannot listen on %s", listener->path);
	return true;
}

static void release(struct listener *listener)
{
	if (listener->fd >= 0)
		close(listener->fd);
	if (listener->lock >= 0)
		close(listener->lock);
	free(listener->path);
	free(listener->lock_path);
}

bool listener_open(struct listener *listener, const char *path, struct error *error)
{
	struct sockaddr_un address;

	*listener = (struct listener){.fd = -1,
				      .lock = -1,
				      .path = string_copy(path),
				      .lock_path = string_format("%s.lock", path)};
	if (socket_path_address(path, &address, error) && make_folder(path, error) &&
	    take_lock(listener, error)) {
		if (remove_stale(path, error) && start_listening(listener, &address, error))
			return true;
		unlink(listener->lock_path);
	}
	release(listener);
	return false;
}

void listener_close(struct listener *listener)
{
	unlink(listener->path);
	unlink(listener->lock_path);
	release(listener);
}
