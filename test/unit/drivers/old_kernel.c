/* The socket and packet drivers, with two calls wrapped to act as those of Linux 6.1. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "support/host_ports.h"

static struct {
	bool is_old;
	int messages_until_full; /* 0: never full; -1: full now */
} kernel;

int uname(struct utsname *name)
{
	int result = (int)syscall(SYS_uname, name);

	if (kernel.is_old)
		strcpy(name->release, "6.1.0-18-amd64");
	return result;
}

int sendmmsg(int fd, struct mmsghdr *messages, unsigned int count, int flags)
{
	if (kernel.is_old && messages->msg_hdr.msg_controllen != 0)
		return errno = EIO, -1;
	if (kernel.messages_until_full < 0)
		return errno = EAGAIN, -1;
	if (kernel.messages_until_full > 0) {
		count = MIN(count, (unsigned int)kernel.messages_until_full);
		kernel.messages_until_full = -1;
	}
	return (int)syscall(SYS_sendmmsg, fd, messages, count, flags);
}

static void a_packet_port_reads_trains_without_virtio_headers(void **state UNUSED)
{
	veth_create();
	kernel.is_old = true;

	struct port *packet = host_open(1, "eth0", HOST(12));
	struct port *socket = host_open(0, "eth0", 0);

	kernel.is_old = false;
	assert_false(packet->capabilities & PORT_UDP_TRAINS);
	host_exchange(packet, socket);
	host_exchange(socket, packet);
}

static void a_refused_train_is_cut_and_goes_on_where_the_socket_filled(void **state UNUSED)
{
	veth_create();

	struct port *from = host_open(0, "eth0", 0);
	struct port *to = host_open(1, "eth0", 0);
	struct rte_mbuf *train = host_train(from, to, 0, 50000, 1000);

	kernel.is_old = true;
	for (int i = 0; i < 3; i++) {
		kernel.messages_until_full = 7;
		assert_int_equal(from->driver->send(from, 0, &train, 1), 0);
	}
	kernel.messages_until_full = 0;
	assert_int_equal(from->driver->send(from, 0, &train, 1), 1);
	host_expect(to, from, 0, 50000, 1000);
	host_exchange(from, to);
	assert_int_equal(host_drops(from, "send_failed"), 0);
	kernel.is_old = false;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HOST_TEST(a_packet_port_reads_trains_without_virtio_headers),
		HOST_TEST(a_refused_train_is_cut_and_goes_on_where_the_socket_filled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
