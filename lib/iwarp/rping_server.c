
#include "base/memory.h"
#include "base/text.h"
#include "iwarp/iwarp.h"
#include "iwarp/rping.h"
#include "iwarp/rping_advert.h"

/* Anyone may connect, so what they can hold is bounded: 64 MB of buffers, for a minute. */
#define SESSIONS_MAX 1024
#define IDLE_TIMEOUT_NS (60 * SECOND_NS)
#define LOG_INTERVAL_NS SECOND_NS /* nor can they fill the log */

#define RPING_COUNTERS(X)                                                     \
	X(RPING_ROUNDS, "rounds", "rounds served")                            \
	X(RPING_FAILURES, "failures", "clients whose connection ended badly") \
	X(RPING_REFUSED, "refused", "connections to another address, or past the limit")

enum {
	RPING_COUNTERS(COUNTER_ID)
};
static const struct counter_table rping_counters = COUNTER_TABLE("rping", RPING_COUNTERS);

enum session_state {
	AWAIT_SOURCE,
	REJECTED,
	READING,
	AWAIT_SINK,
	WRITING,
};

struct session {
	LIST_ENTRY(session) link;
	struct rping_server *server;
	struct iwarp *iwarp;
	struct in_addr client;
	enum session_state state;
	struct timer idle;
	struct rping_advert advert;
	struct iovec text;
	size_t capacity;
	struct rdmap_work transfer;
	struct rdmap_work answer;
};

struct rping_server {
	struct net *net;
	struct rping_listen listen;
	struct tcp_listener *listener;
	LIST_HEAD(, session) sessions;
	unsigned int session_count;
	uint64_t quiet_until_ns;
	uint64_t *counters;
};

static void note_failure(const struct session *session, const char *cause)
{
	struct rping_server *server = session->server;
	struct loop *loop = net_loop(server->net);

	server->counters[RPING_FAILURES]++;
	if (loop_now_ns(loop) < server->quiet_until_ns)
		return;
	server->quiet_until_ns = loop_now_ns(loop) + LOG_INTERVAL_NS;
	log_event(loop->log, LOG_LEVEL_WARNING, "iwarp \"%s\": client %s: %s", server->listen.name,
		  address_text(session->client.s_addr).text, cause);
}

static void on_closed(void *context, const char *cause)
{
	struct session *session = context;
	struct rping_server *server = session->server;

	if (session->state == REJECTED)
		note_failure(session, "rejected, because it takes no Read Request");
	else if (cause != NULL)
		note_failure(session, cause);
	else if (session->state != AWAIT_SOURCE)
		note_failure(session, "the connection ended in the middle of a round");
	LIST_REMOVE(session, link);
	server->session_count--;
	timer_cancel(&session->idle);
	free(session->text.iov_base);
	free(session);
}

static void end_session(struct session *session, const char *cause)
{
	iwarp_close(session->iwarp);
	on_closed(session, cause);
}

static void on_idle(void *context)
{
	end_session(context, "it has been idle for a minute");
}

static void await_advert(struct session *session, enum session_state state)
{
	session->state = state;
	iwarp_post_buffer(session->iwarp, &session->advert, sizeof(session->advert));
	timer_set_after(&session->idle, IDLE_TIMEOUT_NS);
}

static void on_started(void *context, const struct mpa_startup *request, struct mpa_startup *reply)
{
	reply->rejected = request->ird < RPING_READ_DEPTH;
	await_advert(context, reply->rejected ? REJECTED : AWAIT_SOURCE);
}

static void on_advert(void *context, const struct rdmap_message *message)
{
	struct session *session = context;
	size_t length = rte_be_to_cpu_32(session->advert.length);
	bool source = session->state == AWAIT_SOURCE;

	if (message->length != sizeof(session->advert)) {
		end_session(session, "it sent a message that is not an rping advert");
		return;
	}
	if (source ? length > RPING_SIZE_MAX : length < session->text.iov_len) {
		end_session(session, source ? "its source is longer than 65,535 bytes"
					    : "its sink is shorter than its source");
		return;
	}
	if (source) {
		session->text.iov_base =
			memory_reserve(session->text.iov_base, &session->capacity, length, 1);
		session->text.iov_len = length;
	}
	session->state = source ? READING : WRITING;
	session->transfer = (struct rdmap_work){
		.opcode = source ? RDMAP_READ_REQUEST : RDMAP_WRITE,
		.parts = &session->text,
		.part_count = 1,
		.stag = rte_be_to_cpu_32(session->advert.stag),
		.offset = rte_be_to_cpu_64(session->advert.offset),
	};
	iwarp_post(session->iwarp, &session->transfer);
}

/* The next advert gets a buffer only when the answer has gone, so both works are free by then. */
static void on_completed(void *context, struct rdmap_work *work)
{
	static struct rping_advert nothing;
	static const struct iovec answer = {&nothing, sizeof(nothing)};
	struct session *session = context;

	if (work == &session->transfer) {
		session->answer = (struct rdmap_work){
			.opcode = RDMAP_SEND, .parts = &answer, .part_count = 1};
		iwarp_post(session->iwarp, &session->answer);
	} else if (session->state == READING) {
		await_advert(session, AWAIT_SINK);
	} else {
		session->server->counters[RPING_ROUNDS]++;
		await_advert(session, AWAIT_SOURCE);
	}
}

static const struct iwarp_handlers handlers = {
	.started = on_started,
	.message = on_advert,
	.completed = on_completed,
	.closed = on_closed,
};

static void on_accept(void *context, struct tcp_connection *connection)
{
	struct rping_server *server = context;
	const struct tcp_address *peer = tcp_peer(connection);

	if (peer->in_udp ||
	    net_address(server->net, peer->endpoint.port) != server->listen.address ||
	    server->session_count == SESSIONS_MAX) {
		server->counters[RPING_REFUSED]++;
		tcp_abort(connection);
		return;
	}

	struct session *session = NEW(struct session);
	const struct iwarp_config config = {
		.startup = {.markers = server->listen.markers,
			    .crc = true,
			    .ready_types = MPA_READY_ANY,
			    .ird = RPING_READ_DEPTH,
			    .ord = RPING_READ_DEPTH},
		.handlers = &handlers,
		.context = session,
	};

	session->server = server;
	session->client.s_addr = peer->endpoint.address;
	timer_init(&session->idle, net_loop(server->net)->timers, on_idle, session);
	LIST_INSERT_HEAD(&server->sessions, session, link);
	server->session_count++;
	session->iwarp = iwarp_accept(server->net, connection, &config);
}

struct rping_server *rping_serve(struct net *net, struct tcp *tcp,
				 const struct rping_listen *listen)
{
	struct rping_server *server = NEW(struct rping_server);

	server->net = net;
	server->listen = *listen;
	server->listen.name = string_copy(listen->name);
	server->counters = counters_of(&net_loop(net)->counters, &rping_counters);
	server->listener = tcp_listen(tcp, listen->tcp_port, on_accept, server);
	return server;
}

void rping_server_free(struct rping_server *server)
{
	for (struct session *session = LIST_FIRST(&server->sessions), *next; session != NULL;
	     session = next) {
		next = LIST_NEXT(session, link);
		end_session(session, NULL);
	}
	tcp_unlisten(server->listener);
	free((char *)server->listen.name);
	free(server);
}
