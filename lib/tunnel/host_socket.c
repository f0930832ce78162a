#include "tunnel/host_socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

static struct sockaddr_in kernel_address(const struct socket_address *address)
{
	return (struct sockaddr_in){.sin_family = AF_INET,
				    .sin_addr.s_addr = address->address,
				    .sin_port = htons(address->port)};
}

static int give_up(int fd)
{
	int failure = errno;

	close(fd);
	errno = failure;
	return -1;
}

static void set_reset_on_close(int fd, bool on)
{
	struct linger linger = {.l_onoff = on};

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger));
}

static int prepare_connection(int fd)
{
	if (fd >= 0) {
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
		set_reset_on_close(fd, true);
	}
	return fd;
}

int host_socket_listen(const struct socket_address *address)
{
	struct sockaddr_in own = kernel_address(address);
	int fd = socket(AF_INET, SOCK_STREAM | FLAGS, 0);

	if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
			bind(fd, &own, sizeof(own)) < 0 || listen(fd, SOMAXCONN) < 0))
		return give_up(fd);
	return fd;
}

int host_socket_accept(int listener)
{
	return prepare_connection(accept4(listener, NULL, NULL, FLAGS));
}

int host_socket_connect(const struct socket_address *address)
{
	struct sockaddr_in peer = kernel_address(address);
	int fd = prepare_connection(socket(AF_INET, SOCK_STREAM | FLAGS, 0));

	if (fd >= 0 && connect(fd, &peer, sizeof(peer)) < 0 && errno != EINPROGRESS)
		return give_up(fd);
	return fd;
}

int host_socket_error(int fd)
{
	int failure = 0;

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof(failure)});
	return failure;
}

void host_socket_end_in_order(int fd)
{
	set_reset_on_close(fd, false);
}
