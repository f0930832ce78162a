/*
 * TCP on mbufs, as real TCP or inside weft's UDP datagrams, for one lcore.
 *
 * Handlers are called from the loop, never from inside a call to this interface, and may call any
 * of it. After `closed`, tcp_close() or tcp_abort() the connection is gone.
 */
#pragma once

#include "net/net.h"

struct tcp;
struct tcp_connection;
struct tcp_listener;

struct tcp_address {
	struct endpoint endpoint;
	uint16_t tcp_port;
	bool in_udp;
	uint16_t mtu; /* 0 for the port's */
};

struct tcp_handlers {
	void (*connected)(void *context); /* only after tcp_connect() */
	/* The next bytes, cut anywhere, and valid during the call. */
	void (*received)(void *context, const uint8_t *data, size_t length);
	void (*writable)(void *context); /* tcp_room() is no longer 0 */
	void (*finished)(void *context); /* the peer will send no more */
	/* `cause` is NULL when both directions ended in order. */
	void (*closed)(void *context, const char *cause);
};

struct tcp_info {
	uint64_t rate_bps;
	bool rate_is_tried; /* otherwise the path may carry far more */
	uint64_t rtt_ns;
	uint64_t min_rtt_ns;
	uint64_t written; /* running totals of bytes, from here on */
	uint64_t sent;
	uint64_t acknowledged;
	uint64_t retransmitted;
	uint64_t needless; /* of those, the ones that the peer says it already had */
	uint64_t last_heard_ns;
};

struct tcp *tcp_new(struct net *net);
/* Resets what is still open, without calling handlers. */
void tcp_free(struct tcp *tcp);

/* `accept` gets each established connection, and calls tcp_adopt() or tcp_abort(). */
struct tcp_listener *tcp_listen(struct tcp *tcp, uint16_t tcp_port,
				void (*accept)(void *context, struct tcp_connection *connection),
				void *context);
void tcp_unlisten(struct tcp_listener *listener);
void tcp_adopt(struct tcp_connection *connection, const struct tcp_handlers *handlers,
	       void *context);

/* Chooses a local port that names this lcore. Every failure is reported through `closed`. */
struct tcp_connection *tcp_connect(struct tcp *tcp, const struct tcp_address *to,
				   const struct tcp_handlers *handlers, void *context);

/*
 * Queues the bytes of one mbuf segment, and takes over the caller's reference. They are only read,
 * so the mbuf may be queued elsewhere too. Its first byte begins a TCP segment, and so does each
 * tcp_mss() after it, which keeps FPDUs aligned.
 */
void tcp_write(struct tcp_connection *connection, struct rte_mbuf *data);
/* How much more to write now, to keep the link busy without a long queue. Advice, not a limit. */
size_t tcp_room(const struct tcp_connection *connection);
/* A multiple of 4. It shrinks if the path turns out to take less. */
size_t tcp_mss(const struct tcp_connection *connection);
/* Once connected. Lets a longer queue keep the link busy while either end waits for a core. */
void tcp_set_bulk(struct tcp_connection *connection, bool bulk);
/* Holds back `received`, so that the window closes. */
void tcp_pause(struct tcp_connection *connection, bool paused);
/* Sends a FIN after what is queued. */
void tcp_shutdown(struct tcp_connection *connection);
/* Likewise, and the connection is gone. It is reset if it hasn't ended within seconds. */
void tcp_close(struct tcp_connection *connection);
void tcp_abort(struct tcp_connection *connection);

const struct tcp_address *tcp_peer(const struct tcp_connection *connection);
struct tcp_info tcp_info(const struct tcp_connection *connection);
