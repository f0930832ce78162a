/*
 * What the files of this layer share. Sequence numbers exist only on the wire: inside, a position
 * is a 64-bit offset in one direction's byte stream, where the SYN is 0 and the FIN comes last.
 */
#pragma once

#include "base/hash.h"
#include "seal/secret.h"
#include "tcp/reassembly.h"
#include "tcp/scoreboard.h"
#include "tcp/segment.h"
#include "tcp/tcp.h"

#define TCP_COUNTERS(X)                                                                           \
	X(TCP_OPENED, "opened", "connections established")                                        \
	X(TCP_FAILED, "failed", "connections that were refused, reset or timed out")              \
	X(TCP_RETRANSMITS, "retransmits", "segments sent again")                                  \
	X(TCP_NEEDLESS, "needless_retransmits", "reports from peers of data that came twice")     \
	X(TCP_PROBES, "probes", "tail-loss probes")                                               \
	X(TCP_TIMEOUTS, "timeouts", "times that all in flight was taken for lost")                \
	X(TCP_ACKS, "acks", "acknowledgements sent without data")                                 \
	X(TCP_OUT_OF_ORDER, "out_of_order", "segments that arrived ahead of a gap")               \
	X(TCP_COOKIES, "cookies", "SYNs answered with a cookie, as too many were half open")      \
	X(TCP_MTU_CUTS, "mtu_cuts", "times that a path took only smaller packets")                \
	X(TCP_NO_BUFFER, "no_buffer", "times that sending waited for a dry pool")                 \
	X(TCP_MALFORMED, "drop_malformed", "segments with a broken header")                       \
	X(TCP_NO_CONNECTION, "drop_no_connection", "segments for no connection or listener")      \
	X(TCP_TOO_MANY, "drop_too_many", "attempts to connect past the limit on connections")     \
	X(TCP_UNACCEPTABLE, "drop_unacceptable", "probes, and segments that are stale or forged") \
	X(TCP_NO_ROOM, "drop_no_room", "segments past the limits on data that waits for delivery")
enum {
	TCP_COUNTERS(COUNTER_ID)
};

#define CONNECTIONS_MAX 16384 /* on one lcore */
#define MSS_MIN 256	      /* so that no peer or forged ICMP makes us send mostly headers */
#define MSS_DEFAULT 536	      /* RFC 9293 section 3.7.1 */
#define WINDOW_SCALE 9
#define JITTER_NS (150 * MICROSECOND_NS)    /* a peer's wake-up, and its pass over a burst */
#define BULK_JITTER_NS (2 * MILLISECOND_NS) /* its wait for a busy processor */
#define ACK_DELAY_NS (500 * MICROSECOND_NS)
#define RETRY_MAX_NS (500 * MILLISECOND_NS) /* a mended path is noticed within this */

/* RFC 9293's five closing states are TCP_OPEN, and differ in which FINs have got how far. */
enum tcp_state {
	TCP_SYN_SENT,
	TCP_SYN_RECEIVED,
	TCP_OPEN,
	TCP_TIME_WAIT,
	TCP_CLOSED, /* freed at the end of the pass */
};

struct connection_key {
	rte_be32_t address;
	uint16_t udp_port; /* 0 for real TCP */
	uint16_t peer_port;
	uint16_t local_port;
	uint8_t port;
	bool in_udp;
};
static_assert(sizeof(struct connection_key) == 12, "it is hashed, so it has no padding");

struct sender {
	struct scoreboard board;
	struct congestion *congestion; /* NULL until established */
	uint32_t initial_sequence;
	size_t mss;
	uint64_t window_end; /* of the peer's window */
	uint64_t largest_window;
	uint64_t window_offset; /* SND.WL1 */
	uint64_t retransmitted;
	uint64_t needless;
	bool shut;
	bool starved; /* tcp_room() has been 0 since the last `writable` */
};

struct recovery {
	uint64_t armed_ns;    /* the last send or progress */
	uint64_t progress_ns; /* when something last arrived, or the wait began */
	uint64_t reorder_ns;
	uint64_t reorder_due_ns;
	uint64_t peer_ack_delay_ns;
	uint64_t probed_end; /* of the last tail-loss probe */
	uint64_t timed_out_ns;
	uint64_t timed_out_at; /* what had been acknowledged by then */
	unsigned int backoff;
	unsigned int duplicate_acks;
	unsigned int answered_timeouts;
	unsigned int losses_since_reordering;
	bool probe_due; /* one segment may leave whatever the window and pacing say */
};

struct receiver {
	struct reassembly reassembly;
	uint32_t initial_sequence;
	uint32_t recent_timestamp;
	uint64_t next;	    /* RCV.NXT */
	uint64_t delivered; /* behind `next` while paused */
	uint64_t fin;	    /* its offset; 0 until one is seen */
	uint64_t reported;  /* `next` in the last acknowledgement */
	bool paused;

	uint64_t ack_due_ns;
	bool ack_has_yielded;
	unsigned int unacknowledged_segments;
	struct range duplicate; /* for a D-SACK (RFC 2883) */
	/* A byte of each block to report, newest first. The first `fresh_blocks` have news. */
	uint64_t blocks[DATAGRAM_SACKS_MAX];
	unsigned int block_count;
	unsigned int fresh_blocks;
};

struct tcp_connection {
	struct connection_key key;
	struct tcp *tcp;
	enum tcp_state state;
	struct tcp_address peer;
	struct tcp_options options; /* the peer's, once its SYN has come */
	const struct tcp_handlers *handlers;
	void *context;
	bool passive;
	const char *failure; /* found inside a call, and reported from the loop */

	struct sender sender;
	struct recovery recovery;
	struct receiver receiver;

	uint64_t heard_ns;
	uint64_t challenged_ns;
	uint64_t expires_ns;
	struct timer work_timer; /* the end of the pass, pacing, or a delayed acknowledgement */
	struct timer retry_timer;
	struct timer life_timer; /* keepalive, and `expires_ns` */
	UT_hash_handle hh;
	SLIST_ENTRY(tcp_connection) closed_link;
};

/* The datagram that would come next in a train. It needs no decoding, lookup or checks. */
struct prediction {
	struct tcp_connection *connection; /* NULL if there is none */
	struct endpoint from;
	struct tcp_data_headers headers;
	uint64_t offset;
	uint64_t at_ns; /* it holds only in this pass */
};

struct tcp {
	struct net *net;
	struct loop *loop;
	struct pools *pools;
	uint64_t *counters;
	struct tcp_connection *connections;
	struct prediction prediction;
	struct port_traffic traffic[PORTS_MAX + 1]; /* the last is of all lines */
	LIST_HEAD(, tcp_listener) listeners;
	SLIST_HEAD(, tcp_connection) closed;
	struct timer reaper;
	size_t reassembly_budget;
	unsigned int half_open;
	struct secret cookie_key;
	uint64_t cookies_valid_ns; /* none that was given out is good after this */
};

static inline uint64_t connection_now_ns(const struct tcp_connection *connection)
{
	return loop_now_ns(connection->tcp->loop);
}

static inline struct port_traffic *connection_traffic(const struct tcp_connection *connection)
{
	return &connection->tcp->traffic[MIN(connection->key.port, PORTS_MAX)];
}

/* How far a sequence number is past the one at `offset`; negative if it is before. */
static inline int64_t sequence_distance(uint32_t sequence, uint32_t initial, uint64_t offset)
{
	return (int32_t)(sequence - initial - (uint32_t)offset);
}

/* tcp.c: the table of connections. */
struct connection_key connection_key(const struct tcp_address *peer, uint16_t local_port);
struct tcp_connection *connection_new(struct tcp *tcp, const struct tcp_address *peer,
				      uint16_t local_port);
/* Without a word to the peer or the handlers. The memory stays valid for the rest of the pass. */
void connection_remove(struct tcp_connection *connection);

/* connection.c: its life. */
extern const struct tcp_handlers no_handlers;
void connection_fail(struct tcp_connection *connection, const char *cause);
void connection_restart_time_wait(struct tcp_connection *connection);
void connection_work(void *context);
void connection_check_life(void *context);

/* handshake.c */
uint16_t handshake_own_mss(const struct tcp *tcp, const struct tcp_address *peer);
void handshake_begin(struct tcp_connection *connection);
void handshake_take_syn(struct tcp_connection *connection, const struct segment *syn);
void handshake_retry(struct tcp_connection *connection);
/* Returns whether the connection is now open, and the segment goes on to input_segment(). */
bool handshake_input(struct tcp_connection *connection, const struct segment *segment);

/* listener.c */
/* For a segment of no connection. Returns a new one if the segment holds a good cookie. */
struct tcp_connection *listener_input(struct tcp *tcp, const struct tcp_address *peer,
				      const struct segment *segment);
/* For a segment in TIME-WAIT. Returns whether it was a SYN that has begun a new connection. */
bool listener_reopen(struct tcp_connection *old, const struct segment *segment);
void listener_accept(struct tcp_connection *connection);

/* input.c */
/* Returns the segment's offset, or 0 if it was refused. */
uint64_t input_segment(struct tcp_connection *connection, const struct segment *segment);
void input_challenge(struct tcp_connection *connection);

/* receiver.c */
uint64_t receiver_window_end(const struct tcp_connection *connection);
void receiver_input(struct tcp_connection *connection, const struct segment *segment,
		    uint64_t offset);
/* For data that follows such a segment in the same pass, under the same header. */
void receiver_input_more(struct tcp_connection *connection, uint64_t offset, const uint8_t *data,
			 size_t length);
void receiver_deliver(struct tcp_connection *connection);
void receiver_send_ack(struct tcp_connection *connection);

/* sender.c */
void sender_run(struct tcp_connection *connection);

/* recovery.c */
void recovery_on_duplicate_ack(struct tcp_connection *connection);
void recovery_on_needless(struct tcp_connection *connection, uint64_t end, uint32_t length);
/* Acts on the acknowledgements of this pass. */
void recovery_update(struct tcp_connection *connection);
void recovery_arm(struct tcp_connection *connection);
void recovery_retry(void *context);
void recovery_on_too_big(struct tcp_connection *connection, uint32_t sequence, uint16_t mtu);

/* output.c */
uint32_t output_timestamp(const struct tcp *tcp, uint32_t initial_sequence);
/* The header of a segment at `offset`, which acknowledges all that has arrived in order. */
struct segment output_header(struct tcp_connection *connection, uint64_t offset, uint8_t flags);
/* Sends a segment without data. If even the reserve is dry, it is as if it were lost. */
void output_bare(struct tcp *tcp, const struct tcp_address *to, const struct segment *segment);
void output_control(struct tcp_connection *connection, uint64_t offset, uint8_t flags);
/* Something that the peer must answer, though it holds no data. */
void output_probe(struct tcp_connection *connection);
void output_reset(struct tcp *tcp, const struct tcp_address *to, const struct segment *offending);
