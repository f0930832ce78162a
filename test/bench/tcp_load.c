/*
 * A load for TCP connections, direct or through a tunnel. The client prints one number.
 *
 *	tcp_load KIND SIZE serve PORT
 *	tcp_load KIND SIZE ADDRESS PORT CONNECTIONS MILLISECONDS
 *
 * send		writes of SIZE bytes, which the server counts; prints bits per second
 * ping		SIZE bytes there and back, which are compared; prints the mean in seconds
 * connect	the same, on a new connection each time
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/time.h"

#define READ_SIZE (256 << 10)
#define LOOK_BYTES 1024 /* between looks at the clock */

static bool is_bulk;
static bool reconnects;
static size_t size;
static struct sockaddr_in address = {.sin_family = AF_INET};
static uint64_t duration_ns;
static pthread_barrier_t all_connected;
static _Atomic uint64_t began_ns;
static _Atomic uint64_t messages;

static void write_all(int fd, const void *data, size_t length)
{
	if (send(fd, data, length, 0) != (ssize_t)length)
		err(1, "send");
}

static bool read_all(int fd, void *data, size_t length)
{
	return recv(fd, data, length, MSG_WAITALL) == (ssize_t)length;
}

static int tuned(int fd)
{
	int nodelay = !is_bulk;

	if (fd < 0 || setsockopt(fd, SOL_TCP, TCP_NODELAY, &nodelay, sizeof(nodelay)) != 0)
		err(1, "socket");
	return fd;
}

static void *answer(void *context)
{
	int fd = *(int *)context;
	uint8_t *buffer = NEW_ARRAY(uint8_t, is_bulk ? READ_SIZE : size);
	uint64_t total = 0;

	if (is_bulk) {
		for (ssize_t length; (length = read(fd, buffer, READ_SIZE)) > 0;)
			total += (uint64_t)length;
		write_all(fd, &total, sizeof(total));
	} else {
		while (read_all(fd, buffer, size))
			write_all(fd, buffer, size);
	}
	close(fd);
	free(buffer);
	free(context);
	return NULL;
}

static void serve(void)
{
	int listener = tuned(socket(AF_INET, SOCK_STREAM, 0));

	if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(listener, SOMAXCONN) != 0)
		err(1, "listen");
	for (pthread_t thread;; pthread_detach(thread)) {
		int fd = tuned(accept(listener, NULL, NULL));

		if (pthread_create(&thread, NULL, answer, memory_copy(&fd, sizeof(fd))) != 0)
			errx(1, "no thread");
	}
}

static int dial(void)
{
	int fd = tuned(socket(AF_INET, SOCK_STREAM, 0));

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		err(1, "connect");
	return fd;
}

static uint64_t pour(int fd, const uint8_t *message)
{
	uint64_t count = 0;
	uint64_t total;

	while (clock_now_ns() < began_ns + duration_ns)
		for (size_t written = 0; written < LOOK_BYTES; written += size, count++)
			write_all(fd, message, size);
	shutdown(fd, SHUT_WR);
	if (!read_all(fd, &total, sizeof(total)) || total != count * size)
		errx(1, "the server counted other bytes");
	return count;
}

static uint64_t ping(int fd, uint8_t *message)
{
	uint8_t *echo = message + size;
	uint64_t count = 0;

	for (; clock_now_ns() < began_ns + duration_ns; count++) {
		message[count % size]++;
		write_all(fd, message, size);
		if (!read_all(fd, echo, size) || memcmp(echo, message, size) != 0)
			errx(1, "the echo differs");
		if (reconnects) {
			close(fd);
			fd = dial();
		}
	}
	return count;
}

static void *ask(void *context UNUSED)
{
	uint8_t *message = NEW_ARRAY(uint8_t, 2 * size);
	int fd = dial();
	uint64_t unset = 0;

	pthread_barrier_wait(&all_connected);
	atomic_compare_exchange_strong(&began_ns, &unset, clock_now_ns());
	messages += is_bulk ? pour(fd, message) : ping(fd, message);
	free(message);
	return NULL;
}

static double measure(unsigned int connections)
{
	pthread_t *threads = NEW_ARRAY(pthread_t, connections);

	pthread_barrier_init(&all_connected, NULL, connections);
	for (unsigned int i = 0; i < connections; i++)
		if (pthread_create(&threads[i], NULL, ask, NULL) != 0)
			errx(1, "no thread");
	for (unsigned int i = 0; i < connections; i++)
		pthread_join(threads[i], NULL);
	free(threads);

	double each = (double)(clock_now_ns() - began_ns) / SECOND_NS / (double)messages;

	return is_bulk ? 8 * (double)size / each : each * connections;
}

int main(int argc, char **argv)
{
	if (argc != 5 && argc != 7)
		errx(2, "usage: tcp_load KIND SIZE serve|ADDRESS PORT [CONNECTIONS MILLISECONDS]");
	is_bulk = strcmp(argv[1], "send") == 0;
	reconnects = strcmp(argv[1], "connect") == 0;
	size = MAX(strtoul(argv[2], NULL, 10), 1);
	address.sin_port = htons((uint16_t)strtoul(argv[4], NULL, 10));
	if (argc == 5)
		serve();
	if (inet_pton(AF_INET, argv[3], &address.sin_addr) != 1)
		errx(2, "bad address");
	duration_ns = strtoull(argv[6], NULL, 10) * MILLISECOND_NS;
	printf("%g\n", measure((unsigned int)strtoul(argv[5], NULL, 10)));
	return 0;
}
