/*
 * Each direction has flow control of its own. The socket is read only while the stream has room,
 * and the stream is paused while the socket has not taken all of a message.
 */
#include "tunnel/splice.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "tunnel/host_socket.h"

#define TUNNEL_VERSION 1
#define READS_PER_TURN 4

struct splice {
	LIST_ENTRY(splice) link;
	struct splices *splices;
	char name[NODE_NAME_SIZE]; /* of the tunnel or service; empty until that is known */
	struct stream *stream;
	struct watch socket;
	bool connecting;
	bool starved; /* the stream has no room */
	bool read_ended;
	bool write_ended;
	bool write_failed;
	uint8_t *backlog; /* the rest of one message */
	size_t backlog_length;
};

static void splice_free(struct splice *splice)
{
	if (splice->socket.fd >= 0) {
		watch_set(&splice->socket, 0);
		close(splice->socket.fd);
	}
	LIST_REMOVE(splice, link);
	splice->splices->count--;
	free(splice->backlog);
	free(splice);
}

static void note_failure(const struct splice *splice, const char *cause)
{
	splice->splices->counters[TUNNEL_FAILURES]++;
	if (splice->name[0] != '\0')
		log_event(splice->splices->loop->log, LOG_LEVEL_WARNING,
			  "a connection through \"%s\" failed: %s", splice->name, cause);
}

static void fail(struct splice *splice, const char *cause)
{
	note_failure(splice, cause);
	stream_abort(splice->stream, cause);
	splice_free(splice);
}

/* Ends the splice if both directions have, and otherwise waits for what is needed next. */
static void advance(struct splice *splice)
{
	bool blocked = splice->connecting || splice->backlog != NULL;
	bool reading = !splice->connecting && !splice->read_ended && !splice->starved;

	if (splice->read_ended && (splice->write_ended || splice->write_failed)) {
		host_socket_end_in_order(splice->socket.fd);
		stream_close(splice->stream);
		splice_free(splice);
		return;
	}
	stream_pause(splice->stream, blocked);
	watch_set(&splice->socket, (reading ? EPOLLIN : 0) | (blocked ? EPOLLOUT : 0));
}

/* After a failure the program's last words may still wait in the socket, so reading goes on. */
static void write_socket(struct splice *splice, const uint8_t *data, size_t length)
{
	ssize_t written = send(splice->socket.fd, data, length, MSG_NOSIGNAL);
	uint8_t *earlier = splice->backlog;

	splice->write_failed = written < 0 && errno != EAGAIN;
	written = MAX(written, 0);
	splice->splices->counters[TUNNEL_RECEIVED_BYTES] += (uint64_t)written;
	splice->backlog_length = splice->write_failed ? 0 : length - (size_t)written;
	splice->backlog = splice->backlog_length == 0
				  ? NULL
				  : memory_copy(data + written, splice->backlog_length);
	free(earlier);
}

static void read_socket(struct splice *splice)
{
	uint8_t *buffer = splice->splices->buffer;
	ssize_t length = SPLICE_READ_SIZE;

	for (int turn = 0; turn < READS_PER_TURN && length == SPLICE_READ_SIZE; turn++) {
		splice->starved = stream_room(splice->stream) == 0;
		if (splice->starved)
			return;
		length = recv(splice->socket.fd, buffer, SPLICE_READ_SIZE, 0);
		if (length < 0 && errno == EAGAIN)
			return;
		splice->read_ended = length <= 0;
		/* A reset closes the stream without the empty message, and so resets the far end.
		 */
		if (length < 0) {
			splice->write_failed = true;
			return;
		}
		splice->splices->counters[TUNNEL_SENT_BYTES] += (uint64_t)length;
		stream_send(splice->stream, &(struct iovec){buffer, (size_t)length}, 1);
	}
}

static void refuse_service(struct splice *splice, int failure)
{
	struct error error;

	error_set(&error, "%s cannot connect to its service: %s",
		  splice->splices->pipeline->node.name, strerror(failure));
	fail(splice, error.text);
}

static void socket_ready(void *context, uint32_t events)
{
	struct splice *splice = context;

	if (splice->connecting) {
		int failure = host_socket_error(splice->socket.fd);

		splice->connecting = false;
		if (failure != 0) {
			refuse_service(splice, failure);
			return;
		}
	}
	if (splice->backlog != NULL && (events & ~EPOLLIN))
		write_socket(splice, splice->backlog, splice->backlog_length);
	if (!splice->read_ended && (events & ~EPOLLOUT))
		read_socket(splice);
	advance(splice);
}

static const struct pipeline_service *find_service(const struct pipeline *pipeline,
						   struct reader request, struct error *error)
{
	char name[NODE_NAME_SIZE];
	uint8_t version = read_u8(&request);

	read_string(&request, name, sizeof(name));
	if (version != TUNNEL_VERSION || !reader_done(&request)) {
		error_set(error, "%s has another version of tunnels", pipeline->node.name);
		return NULL;
	}
	for (size_t i = 0; i < pipeline->service_count; i++)
		if (strcmp(pipeline->services[i].section.name, name) == 0)
			return &pipeline->services[i];
	error_set(error, "%s has no [service %s]", pipeline->node.name, name);
	return NULL;
}

static void connect_service(struct splice *splice, struct reader request)
{
	struct error error;
	const struct pipeline_service *service =
		find_service(splice->splices->pipeline, request, &error);

	if (service == NULL) {
		fail(splice, error.text);
		return;
	}

	memcpy(splice->name, service->section.name, sizeof(splice->name));
	splice->connecting = true;
	splice->socket.fd = host_socket_connect(&service->connect);
	if (splice->socket.fd < 0)
		refuse_service(splice, errno);
	else
		advance(splice);
}

static void stream_message(void *context, const uint8_t *data, size_t length)
{
	struct splice *splice = context;

	if (splice->name[0] == '\0') {
		connect_service(splice, reader_of(data, length));
		return;
	}
	if (length == 0) {
		splice->write_ended = true;
		shutdown(splice->socket.fd, SHUT_WR);
	} else if (!splice->write_failed) {
		write_socket(splice, data, length);
	}
	advance(splice);
}

static void stream_writable(void *context)
{
	struct splice *splice = context;

	if (splice->starved) {
		splice->starved = false;
		read_socket(splice);
		advance(splice);
	}
}

static void stream_closed(void *context, const char *cause)
{
	struct splice *splice = context;

	if (cause != NULL)
		note_failure(splice, cause);
	splice_free(splice);
}

static const struct stream_handlers handlers = {
	.message = stream_message,
	.writable = stream_writable,
	.closed = stream_closed,
};

static struct splice *splice_new(struct splices *splices, int fd)
{
	struct splice *splice = NEW(struct splice);

	splice->splices = splices;
	watch_init(&splice->socket, splices->reactor, fd, socket_ready, splice);
	LIST_INSERT_HEAD(&splices->all, splice, link);
	splices->count++;
	splices->counters[TUNNEL_CONNECTIONS]++;
	return splice;
}

void splice_from_socket(struct splices *splices, int fd, const struct pipeline_tunnel *tunnel)
{
	struct splice *splice = splice_new(splices, fd);
	uint8_t home = (uint8_t)splices->counters[TUNNEL_CONNECTIONS];
	struct writer request = {0};

	memcpy(splice->name, tunnel->section.name, sizeof(splice->name));
	if (splices->count > SPLICES_MAX) {
		stream_closed(splice, "there are too many connections");
		return;
	}
	splice->stream = stream_open(splices->streams, tunnel->node, SERVICE_TUNNEL, home,
				     &handlers, splice);
	write_u8(&request, TUNNEL_VERSION);
	write_string(&request, tunnel->service);
	stream_send(splice->stream, &(struct iovec){request.data, request.length}, 1);
	free(request.data);
	advance(splice);
}

void splice_from_stream(void *context, struct stream *stream)
{
	struct splice *splice = splice_new(context, -1);

	splice->stream = stream;
	if (splice->splices->count > SPLICES_MAX)
		fail(splice, "the service's node has too many connections");
	else
		stream_adopt(stream, &handlers, splice);
}

void splices_reset(struct splices *splices, const char *cause)
{
	for (struct splice *splice = LIST_FIRST(&splices->all), *next; splice != NULL;
	     splice = next) {
		next = LIST_NEXT(splice, link);
		fail(splice, cause);
	}
}
