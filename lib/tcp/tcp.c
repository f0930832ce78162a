/* The connections of an lcore, and the way from a packet to its connection. */
#include "base/memory.h"
#include "tcp/connection.h"

#define REASSEMBLY_BUDGET ((size_t)64 << 20)
#define EPHEMERAL_COUNT (UINT16_MAX + 1 - TCP_EPHEMERAL_FIRST)

static const struct counter_table tcp_counters = COUNTER_TABLE("tcp", TCP_COUNTERS);

struct connection_key connection_key(const struct tcp_address *peer, uint16_t local_port)
{
	return (struct connection_key){
		.address = peer->endpoint.address,
		.udp_port = peer->in_udp ? peer->endpoint.udp_port : 0,
		.peer_port = peer->tcp_port,
		.local_port = local_port,
		.port = peer->endpoint.port,
		.in_udp = peer->in_udp,
	};
}

static struct tcp_connection *connection_find(struct tcp *tcp, const struct connection_key *key)
{
	struct tcp_connection *connection;

	HASH_FIND(hh, tcp->connections, key, sizeof(*key), connection);
	return connection;
}

struct tcp_connection *connection_new(struct tcp *tcp, const struct tcp_address *peer,
				      uint16_t local_port)
{
	struct tcp_connection *connection = NEW(struct tcp_connection);
	struct timers *timers = tcp->loop->timers;

	connection->key = connection_key(peer, local_port);
	connection->tcp = tcp;
	connection->peer = *peer;
	connection->handlers = &no_handlers;
	connection->heard_ns = timers->now_ns;
	connection->sender.initial_sequence = (uint32_t)random_u64(&tcp->loop->random);
	connection->sender.mss = MSS_DEFAULT;
	connection->sender.starved = true;
	scoreboard_init(&connection->sender.board);
	connection->recovery.reorder_due_ns = TIME_NEVER;
	connection->receiver.reassembly.budget = &tcp->reassembly_budget;
	connection->receiver.ack_due_ns = TIME_NEVER;
	timer_init(&connection->work_timer, timers, connection_work, connection);
	timer_init(&connection->retry_timer, timers, recovery_retry, connection);
	timer_init(&connection->life_timer, timers, connection_check_life, connection);
	HASH_ADD(hh, tcp->connections, key, sizeof(connection->key), connection);
	return connection;
}

static void cancel_timers(struct tcp_connection *connection)
{
	timer_cancel(&connection->work_timer);
	timer_cancel(&connection->retry_timer);
	timer_cancel(&connection->life_timer);
}

void connection_remove(struct tcp_connection *connection)
{
	struct tcp *tcp = connection->tcp;

	if (connection->passive && connection->state == TCP_SYN_RECEIVED)
		tcp->half_open--;
	connection->state = TCP_CLOSED;
	connection->handlers = &no_handlers;
	cancel_timers(connection);
	HASH_DEL(tcp->connections, connection);
	tcp->prediction.connection = NULL;
	SLIST_INSERT_HEAD(&tcp->closed, connection, closed_link);
	timer_set_now(&tcp->reaper);
}

static void reap(void *context)
{
	struct tcp *tcp = context;
	struct tcp_connection *connection;

	while ((connection = SLIST_FIRST(&tcp->closed)) != NULL) {
		SLIST_REMOVE_HEAD(&tcp->closed, closed_link);
		cancel_timers(connection);
		scoreboard_release(&connection->sender.board);
		reassembly_release(&connection->receiver.reassembly);
		congestion_free(connection->sender.congestion);
		free(connection);
	}
}

/* Returns the open connection that took the segment, and its offset there; or NULL. */
static struct tcp_connection *dispatch(struct tcp *tcp, const struct endpoint *from, bool in_udp,
				       const struct segment *segment, uint64_t *offset)
{
	struct tcp_address peer = {*from, segment->source_port, in_udp, 0};
	struct connection_key key = connection_key(&peer, segment->destination_port);
	struct tcp_connection *connection = connection_find(tcp, &key);

	if (connection != NULL && connection->state == TCP_TIME_WAIT &&
	    listener_reopen(connection, segment))
		return NULL;
	if (connection == NULL)
		connection = listener_input(tcp, &peer, segment);
	if (connection == NULL ||
	    (connection->state < TCP_OPEN && !handshake_input(connection, segment)))
		return NULL;
	congestion_set_forwarders(connection->sender.congestion, from->forwarders);
	*offset = input_segment(connection, segment);
	return *offset != 0 && connection->state == TCP_OPEN ? connection : NULL;
}

static void predict_after(struct prediction *prediction, size_t length)
{
	struct rte_tcp_hdr *header = &prediction->headers.tcp;

	header->sent_seq = rte_cpu_to_be_32(rte_be_to_cpu_32(header->sent_seq) + (uint32_t)length);
	prediction->offset += length;
}

static bool take_predicted(struct tcp *tcp, const struct datagram *datagram)
{
	struct prediction *prediction = &tcp->prediction;
	size_t headers = sizeof(prediction->headers);

	if (prediction->connection == NULL || datagram->length <= headers ||
	    prediction->at_ns != loop_now_ns(tcp->loop) ||
	    !endpoint_equal(&prediction->from, &datagram->from) ||
	    memcmp(datagram->data, &prediction->headers, headers) != 0)
		return false;

	uint64_t offset = prediction->offset;

	predict_after(prediction, datagram->length - headers);
	receiver_input_more(prediction->connection, offset, datagram->data + headers,
			    datagram->length - headers);
	return true;
}

static void decode_and_predict(struct tcp *tcp, const struct datagram *datagram)
{
	struct prediction *prediction = &tcp->prediction;
	struct sack_block sacks[DATAGRAM_SACKS_MAX];
	struct segment segment = {.sacks = sacks};

	if (!segment_decode_datagram(&segment, datagram)) {
		tcp->counters[TCP_MALFORMED]++;
		return;
	}
	prediction->connection =
		dispatch(tcp, &datagram->from, true, &segment, &prediction->offset);
	if (segment.data != datagram->data + sizeof(prediction->headers) || segment.length == 0 ||
	    segment_span(&segment) != segment.length) {
		prediction->connection = NULL;
		return;
	}
	prediction->from = datagram->from;
	prediction->at_ns = loop_now_ns(tcp->loop);
	memcpy(&prediction->headers, datagram->data, sizeof(prediction->headers));
	predict_after(prediction, segment.length);
}

static void receive_datagram(void *context, const struct datagram *datagram)
{
	if (!take_predicted(context, datagram))
		decode_and_predict(context, datagram);
}

static void receive_ip(void *context, const struct ip_segment *packet)
{
	struct tcp *tcp = context;
	struct sack_block sacks[DATAGRAM_SACKS_MAX];
	struct segment segment = {.sacks = sacks};
	uint64_t offset;

	if (segment_decode_ip(&segment, packet))
		dispatch(tcp, &packet->from, false, &segment, &offset);
	else
		tcp->counters[TCP_MALFORMED]++;
}

static void receive_too_big(void *context, const struct tcp_too_big *report)
{
	struct tcp_address peer = {.endpoint = report->peer, .tcp_port = report->peer_tcp_port};
	struct connection_key key = connection_key(&peer, report->local_tcp_port);
	struct tcp_connection *connection = connection_find(context, &key);

	if (connection != NULL && connection->state == TCP_OPEN)
		recovery_on_too_big(connection, report->sequence, report->mtu);
}

struct tcp *tcp_new(struct net *net)
{
	struct tcp *tcp = NEW(struct tcp);

	tcp->net = net;
	tcp->loop = net_loop(net);
	tcp->pools = net_pools(net);
	tcp->counters = counters_of(&tcp->loop->counters, &tcp_counters);
	tcp->reassembly_budget = REASSEMBLY_BUDGET;
	random_fill(&tcp->loop->random, &tcp->cookie_key, sizeof(tcp->cookie_key));
	timer_init(&tcp->reaper, tcp->loop->timers, reap, tcp);
	net_on_datagram(net, DATAGRAM_TCP, receive_datagram, tcp);
	net_on_tcp(net, receive_ip, tcp);
	net_on_tcp_too_big(net, receive_too_big, tcp);
	return tcp;
}

void tcp_free(struct tcp *tcp)
{
	while (tcp->connections != NULL)
		tcp_abort(tcp->connections);
	while (!LIST_EMPTY(&tcp->listeners))
		tcp_unlisten(LIST_FIRST(&tcp->listeners));
	reap(tcp);
	timer_cancel(&tcp->reaper);
	net_on_datagram(tcp->net, DATAGRAM_TCP, NULL, NULL);
	net_on_tcp(tcp->net, NULL, NULL);
	net_on_tcp_too_big(tcp->net, NULL, NULL);
	secret_wipe(&tcp->cookie_key);
	free(tcp);
}

/* A random one (RFC 6056) that leads to this lcore, or 0 if all are taken. */
static uint16_t choose_port(struct tcp *tcp, const struct tcp_address *to)
{
	uint64_t first = random_below(&tcp->loop->random, EPHEMERAL_COUNT);

	for (uint64_t i = first; i < first + EPHEMERAL_COUNT; i++) {
		uint16_t port = TCP_EPHEMERAL_FIRST + i % EPHEMERAL_COUNT;
		struct connection_key key = connection_key(to, port);

		if (net_tcp_owner(tcp->net, port) == net_lcore(tcp->net) &&
		    connection_find(tcp, &key) == NULL)
			return port;
	}
	return 0;
}

struct tcp_connection *tcp_connect(struct tcp *tcp, const struct tcp_address *to,
				   const struct tcp_handlers *handlers, void *context)
{
	uint16_t port = choose_port(tcp, to);
	struct tcp_connection *connection = connection_new(tcp, to, port);

	tcp_adopt(connection, handlers, context);
	if (port == 0 || HASH_COUNT(tcp->connections) > CONNECTIONS_MAX)
		connection->failure = "this node has too many connections";
	else if (!endpoint_is_routed(&to->endpoint) && !net_is_unicast(to->endpoint.address))
		connection->failure = "the address is not that of one host";
	else if (!to->in_udp && (net_port(tcp->net, to->endpoint.port)->capabilities & PORT_HOSTED))
		connection->failure = "the port carries only UDP; give it an address of its own";
	if (connection->failure != NULL)
		timer_set_now(&connection->life_timer);
	else
		handshake_begin(connection);
	return connection;
}
