#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "iwarp/iwarp.h"
#include "iwarp/rping.h"
#include "iwarp/rping_advert.h"

#define ANSWER_TIMEOUT_S 15 /* several retransmissions to a slow peer */

enum client_state {
	CONNECTING,
	SOURCE_ADVERTISED,
	SINK_ADVERTISED,
	ENDED,
};

struct rping_client {
	struct loop *loop;
	struct rping_options options;
	void (*done)(void *context, const struct rping_result *result);
	void *context;
	struct iwarp *iwarp; /* NULL once it is gone */
	enum client_state state;
	struct timer timer;
	uint64_t round_start_ns;
	char *source;
	char *sink;
	uint32_t stag; /* of the buffer that is advertised */
	struct rping_advert advert;
	struct rping_advert answer;
	struct iovec part;
	struct rdmap_work send;
	struct rping_result result;
};

/* Without a cause, it has worked. */
static void end(struct rping_client *client, const char *cause)
{
	if (client->state == ENDED)
		return;
	if (client->iwarp != NULL)
		iwarp_close(client->iwarp);
	client->state = ENDED;
	client->result.failed = cause != NULL;
	if (cause != NULL)
		error_set(&client->result.error, "%s", cause);
	timer_set_now(&client->timer);
}

static void on_timer(void *context)
{
	struct rping_client *client = context;

	if (client->state != ENDED) {
		end(client, "no answer for " RTE_STR(ANSWER_TIMEOUT_S) " s");
		return;
	}
	client->done(client->context, &client->result);
	free(client->source);
	free(client->sink);
	free(client);
}

/* What rdma-core's client sends, so that its server's -v prints the usual lines. */
static void write_text(char *text, size_t size, uint64_t round)
{
	size_t start = snprintf(text, size, "rdma-ping-%" PRIu64 ": ", round);

	for (size_t i = start; i < size; i++)
		text[i] = (char)('A' + (round + i - start) % ('z' - 'A' + 1));
	text[size - 1] = '\0';
}

static void advertise(struct rping_client *client, char *buffer, enum stag_right right)
{
	client->stag =
		stag_register(iwarp_stags(client->iwarp), buffer, client->options.size, right);
	client->advert = (struct rping_advert){
		.stag = rte_cpu_to_be_32(client->stag),
		.length = rte_cpu_to_be_32(client->options.size),
	};
	client->part = (struct iovec){&client->advert, sizeof(client->advert)};
	client->send =
		(struct rdmap_work){.opcode = RDMAP_SEND, .parts = &client->part, .part_count = 1};
	iwarp_post(client->iwarp, &client->send);
}

static void start_round(struct rping_client *client, uint64_t start_ns)
{
	write_text(client->source, client->options.size, client->result.rounds);
	/* No byte of the text, so one that the server leaves out is noticed. */
	memset(client->sink, 0xff, client->options.size);
	client->state = SOURCE_ADVERTISED;
	client->round_start_ns = start_ns;
	timer_set(&client->timer, start_ns + ANSWER_TIMEOUT_S * SECOND_NS);
	advertise(client, client->source, STAG_READ);
}

static void finish_round(struct rping_client *client)
{
	struct rping_result *result = &client->result;
	uint64_t now_ns = loop_now_ns(client->loop);
	uint64_t took_ns = now_ns - client->round_start_ns;

	if (memcmp(client->source, client->sink, client->options.size) != 0) {
		end(client, "the server wrote back other bytes than it was given");
		return;
	}
	result->fastest_ns = result->rounds == 0 ? took_ns : MIN(result->fastest_ns, took_ns);
	result->slowest_ns = MAX(result->slowest_ns, took_ns);
	result->total_ns += took_ns;
	if (++result->rounds == client->options.count)
		end(client, NULL);
	else
		start_round(client, now_ns);
}

static void on_started(void *context, const struct mpa_startup *peer,
		       struct mpa_startup *reply UNUSED)
{
	struct rping_client *client = context;

	if (!peer->rejected)
		start_round(client, loop_now_ns(client->loop) + client->options.pause_ns);
}

/* The answer gets a buffer only when the advert has gone, so the work is free by then. */
static void on_advertised(void *context, struct rdmap_work *work UNUSED)
{
	struct rping_client *client = context;

	iwarp_post_buffer(client->iwarp, &client->answer, sizeof(client->answer));
}

static void on_answer(void *context, const struct rdmap_message *message UNUSED)
{
	struct rping_client *client = context;

	stag_deregister(iwarp_stags(client->iwarp), client->stag);
	if (client->state == SINK_ADVERTISED) {
		finish_round(client);
		return;
	}
	client->state = SINK_ADVERTISED;
	advertise(client, client->sink, STAG_WRITE);
}

static void on_closed(void *context, const char *cause)
{
	struct rping_client *client = context;

	client->iwarp = NULL;
	end(client, cause != NULL ? cause : "the server closed the connection");
}

static const struct iwarp_handlers handlers = {
	.started = on_started,
	.message = on_answer,
	.completed = on_advertised,
	.closed = on_closed,
};

static void connect_client(struct rping_client *client, struct net *net, struct tcp *tcp)
{
	const struct rping_options *options = &client->options;
	struct tcp_address to = {.tcp_port = options->tcp_port};
	const struct iwarp_config config = {
		.startup = {.markers = options->markers,
			    .crc = true,
			    .enhanced = !options->revision_1,
			    .peer_to_peer = options->ready_types != 0,
			    .ready_types = options->ready_types,
			    .ird = RPING_READ_DEPTH,
			    .ord = RPING_READ_DEPTH},
		.pause_ns = options->pause_ns,
		.handlers = &handlers,
		.context = client,
	};

	if (!net_route(net, options->address, &to.endpoint))
		end(client, "no port of this node has a route to it");
	else if (net_port(net, to.endpoint.port)->capabilities & PORT_HOSTED)
		end(client, "the port that leads there shares the host's address and carries only "
			    "UDP; give it an `address` of its own");
	else
		client->iwarp = iwarp_connect(net, tcp, &to, &config);
}

struct rping_client *rping_start(struct net *net, struct tcp *tcp,
				 const struct rping_options *options,
				 void (*done)(void *context, const struct rping_result *result),
				 void *context)
{
	struct rping_client *client = NEW(struct rping_client);

	client->loop = net_loop(net);
	client->options = *options;
	client->done = done;
	client->context = context;
	client->source = memory_raw(options->size);
	client->sink = memory_raw(options->size);
	timer_init(&client->timer, client->loop->timers, on_timer, client);
	connect_client(client, net, tcp);
	return client;
}

void rping_cancel(struct rping_client *client, const char *cause)
{
	end(client, cause);
}
