#include "program/attachment.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "control/connection.h"

struct attachment {
	struct program_host host;
	struct program *program;
	struct connection connection;
	struct watch watch;
	struct watch exit; /* of the process, whose children may keep the socket open; or -1 */
	struct executor *control;
	struct task task;
};

static struct attachment *attachment_of(struct program_host *host)
{
	return CONTAINER_OF(host, struct attachment, host);
}

/* Unmapping may free gigabytes, which is no work for an lcore. */
static void release(struct task *task)
{
	struct attachment *attachment = CONTAINER_OF(task, struct attachment, task);

	connection_release(&attachment->connection);
	if (attachment->exit.fd >= 0)
		close(attachment->exit.fd);
	if (attachment->host.area != NULL)
		munmap(attachment->host.area, RING_BUFFERS_OFFSET + attachment->host.buffer_bytes);
	free(attachment);
}

static void on_ended(struct program_host *host)
{
	struct attachment *attachment = attachment_of(host);

	watch_set(&attachment->watch, 0);
	watch_set(&attachment->exit, 0);
	task_post(attachment->control, &attachment->task, release);
}

/* A socket that is too full for a bell is readable anyway. */
static void ring(struct program_host *host)
{
	send(attachment_of(host)->connection.fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void on_gone(void *context, uint32_t events UNUSED)
{
	struct attachment *attachment = context;

	watch_set(&attachment->watch, 0);
	watch_set(&attachment->exit, 0);
	program_end(attachment->program, "has ended");
}

static void on_bell(void *context, uint32_t events)
{
	struct attachment *attachment = context;
	char bells[256];
	ssize_t count = recv(attachment->connection.fd, bells, sizeof(bells), MSG_DONTWAIT);

	if (count > 0 || (count < 0 && errno == EAGAIN))
		program_wake(attachment->program);
	else
		on_gone(attachment, events);
}

/* Touching a page that has been cut off, or a huge one that cannot be had, would be a SIGBUS. */
static bool is_safe_to_map(int fd, struct stat *status)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;

	return seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && fstatfs(fd, &system) == 0 &&
	       system.f_type == TMPFS_MAGIC && fstat(fd, status) == 0;
}

static bool map(struct program_host *host, int fd, struct error *error)
{
	struct stat status;

	if (!is_safe_to_map(fd, &status))
		return error_set(error, "a program's memory must be a memfd that cannot shrink");

	size_t size = status.st_size;

	if (size < RING_BUFFERS_OFFSET || size - RING_BUFFERS_OFFSET > RING_MEMORY_MAX)
		return error_set(error, "a program's memory must be from 4 MiB to 64 GiB");

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return error_errno(error, "weftd cannot map the program's memory");
	madvise(memory, size, MADV_DONTDUMP);
	host->area = memory;
	host->buffer_bytes = size - RING_BUFFERS_OFFSET;
	return host->area->version == RING_VERSION ||
	       error_set(error,
			 "this libweft has version %u of the rings, and weftd version %d; use the "
			 "library that came with weftd, or restart weftd",
			 host->area->version, RING_VERSION);
}

/* The one message in the socket has the program's name, and its memory. */
static bool read_greeting(struct attachment *attachment, struct error *error)
{
	struct program_host *host = &attachment->host;
	struct connection *connection = &attachment->connection;
	struct ucred peer;
	struct message greeting;

	if (getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) <
		    0 ||
	    connection_receive(connection, &greeting, error) != CONNECTION_MESSAGE ||
	    !greeting.has_descriptor)
		return error_set(error,
				 "the program's memory did not arrive; is weftd out of files?");
	host->pid = peer.pid;
	/* This fails for a process outside the daemon's namespace, which has no number here. */
	attachment->exit.fd = (int)syscall(SYS_pidfd_open, peer.pid, 0);
	memcpy(host->name, greeting.data, MIN(greeting.length, sizeof(host->name) - 1));

	bool mapped = map(host, greeting.descriptor, error);

	message_close_descriptor(&greeting);
	return mapped;
}

struct attachment *attachment_open(int fd, struct executor *control, struct error *error)
{
	struct attachment *attachment = NEW(struct attachment);

	attachment->host = (struct program_host){.ring = ring, .ended = on_ended};
	attachment->control = control;
	attachment->exit.fd = -1;
	connection_init(&attachment->connection, fd);
	if (read_greeting(attachment, error))
		return attachment;
	release(&attachment->task);
	return NULL;
}

bool attachment_start(struct attachment *attachment, struct programs *programs,
		      struct reactor *reactor, struct error *error)
{
	watch_init(&attachment->watch, reactor, attachment->connection.fd, on_bell, attachment);
	watch_init(&attachment->exit, reactor, attachment->exit.fd, on_gone, attachment);
	attachment->program = program_new(programs, &attachment->host, error);
	if (attachment->program == NULL) {
		on_ended(&attachment->host);
		return false;
	}
	watch_set(&attachment->watch, EPOLLIN);
	watch_set(&attachment->exit, attachment->exit.fd >= 0 ? EPOLLIN : 0);
	return true;
}
