/*
 * Kernel TCP and TLS, doing what `weft perf` does. The client prints one number.
 *
 *	tcp_peer sends|tls|ping serve|ADDRESS SECONDS CONGESTION NODELAY NOTSENT_LOWAT
 *
 * sends	64-byte writes; prints messages per second
 * tls		1 MiB writes under TLS 1.3 with AES-128-GCM; prints bits per second
 * ping		64-byte pings between bulk data on one connection; prints the 99th percentile in ns
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/time.h"
#include "perf/histogram.h"

#define PORT 9101
#define SMALL 64
#define BULK_RECORD 16384   /* a ping can go between two of these */
#define PING_MARK 1	    /* the first byte of a ping; bulk data is all 0 */
#define WRITES_PER_LOOK 256 /* at the clock */

static uint8_t buffer[1 << 20];
static struct histogram round_trips;

struct run {
	int fd;
	uint64_t start_ns;
	uint64_t end_ns;
};

static void require(bool ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

static void set_option(int fd, int level, int option, const char *text)
{
	int value = (int)strtol(text, NULL, 10);

	require(setsockopt(fd, level, option, &value, sizeof(value)) == 0, "setsockopt");
}

static int open_connection(const char *peer, char **settings)
{
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(PORT)};
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, settings[0],
				      (socklen_t)strlen(settings[0])) == 0,
		settings[0]);
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, settings[1]);
	set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, settings[2]);
	if (inet_pton(AF_INET, peer, &address.sin_addr) == 1) {
		require(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0, "connect");
		return fd;
	}
	set_option(fd, SOL_SOCKET, SO_REUSEADDR, "1");
	require(bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 && listen(fd, 1) == 0,
		"listen");
	return accept(fd, NULL, NULL);
}

static void write_all(int fd, size_t length)
{
	require(write(fd, buffer, length) == (ssize_t)length, "write");
}

static void drain(int fd)
{
	while (read(fd, buffer, sizeof(buffer)) > 0)
		continue;
}

/* Waits until the server has read all, and has closed. */
static uint64_t finish(const struct run *run, uint64_t count)
{
	shutdown(run->fd, SHUT_WR);
	drain(run->fd);
	return per_second(count, clock_now_ns() - run->start_ns);
}

static uint64_t send_small(const struct run *run)
{
	uint64_t count = 0;

	for (; count % WRITES_PER_LOOK != 0 || clock_now_ns() < run->end_ns; count++)
		write_all(run->fd, SMALL);
	return finish(run, count);
}

static unsigned int server_key(SSL *tls UNUSED, const char *identity UNUSED, unsigned char *key,
			       unsigned int size UNUSED)
{
	memset(key, 1, 32);
	return 32;
}

static unsigned int client_key(SSL *tls, const char *hint UNUSED, char *identity,
			       unsigned int identity_size, unsigned char *key, unsigned int size)
{
	snprintf(identity, identity_size, "bench");
	return server_key(tls, identity, key, size);
}

static SSL *shake_hands(int fd, int (*begin)(SSL *tls))
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());

	SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
	SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
	SSL_CTX_set_psk_client_callback(context, client_key);
	SSL_CTX_set_psk_server_callback(context, server_key);
	SSL_CTX_set_read_ahead(context, 1);
	SSL_CTX_set_default_read_buffer_len(context, sizeof(buffer) / 4);

	SSL *tls = SSL_new(context);

	SSL_CTX_free(context);
	require(SSL_set_fd(tls, fd) == 1 && begin(tls) == 1, "TLS handshake");
	return tls;
}

static void serve_tls(int fd)
{
	SSL *tls = shake_hands(fd, SSL_accept);

	while (SSL_read(tls, buffer, sizeof(buffer)) > 0)
		continue;
	SSL_free(tls);
}

static uint64_t send_tls(const struct run *run)
{
	SSL *tls = shake_hands(run->fd, SSL_connect);
	uint64_t bits = 0;

	for (; clock_now_ns() < run->end_ns; bits += 8 * sizeof(buffer))
		require(SSL_write(tls, buffer, sizeof(buffer)) > 0, "TLS write");
	SSL_free(tls);
	return finish(run, bits);
}

static void serve_pings(int fd)
{
	while (recv(fd, buffer, SMALL, MSG_WAITALL) == SMALL) {
		if (buffer[0] == PING_MARK)
			write_all(fd, SMALL);
		else
			recv(fd, buffer, BULK_RECORD - SMALL, MSG_WAITALL);
	}
}

/* As in weft, a ping's time begins when the last has come back, though it must wait for room. */
static uint64_t ping_beside_bulk(const struct run *run)
{
	uint64_t pinged_ns = run->start_ns;
	bool due = true;

	while (pinged_ns < run->end_ns) {
		struct pollfd watched = {.fd = run->fd, .events = POLLIN | POLLOUT};

		buffer[0] = due ? PING_MARK : 0;
		if (due)
			write_all(run->fd, SMALL);
		require(poll(&watched, 1, -1) == 1, "poll");
		due = (watched.revents & POLLIN) != 0;
		buffer[0] = 0;
		if (!due) {
			write_all(run->fd, BULK_RECORD);
			continue;
		}
		require(recv(run->fd, buffer, SMALL, MSG_WAITALL) == SMALL, "read");
		histogram_add(&round_trips, clock_now_ns() - pinged_ns);
		pinged_ns = clock_now_ns();
	}
	return histogram_percentile(&round_trips, 0.99);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*serve)(int fd);
		uint64_t (*measure)(const struct run *run);
	} kinds[] = {
		{"sends", drain, send_small},
		{"tls", serve_tls, send_tls},
		{"ping", serve_pings, ping_beside_bulk},
	};

	for (size_t i = 0; argc == 7 && i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;

		struct run run = {.fd = open_connection(argv[2], argv + 4)};

		run.start_ns = clock_now_ns();
		run.end_ns = run.start_ns + (uint64_t)(strtod(argv[3], NULL) * SECOND_NS);
		if (strcmp(argv[2], "serve") == 0)
			kinds[i].serve(run.fd);
		else
			printf("%" PRIu64 "\n", kinds[i].measure(&run));
		return 0;
	}
	errx(2, "usage: sends|tls|ping serve|ADDRESS SECONDS CONGESTION NODELAY NOTSENT_LOWAT");
}
