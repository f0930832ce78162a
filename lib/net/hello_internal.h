/* What the files of the hello protocol share. Private to this layer. */
#pragma once

#include "base/hash.h"
#include "net/hello.h"
#include "seal/aead.h"

#define HELLO_GROUP RTE_BE32(0xefc00001) /* 239.192.0.1 */
#define HELLO_INTRODUCTIONS_MAX 64	 /* so that a hello fits the least MTU of IPv4, 576 */
/* With 5% of packets lost, so many questions all fail once in 10^10. */
#define CABLE_TRIES 10

/* clang-format off */
#define HELLO_COUNTERS(X) \
	X(HELLO_SENT, "sent", "hellos sent") \
	X(HELLO_RECEIVED, "received", "hellos received under the cluster key") \
	X(HELLO_LINKS_UP, "links_up", "links to neighbours that came") \
	X(HELLO_LINKS_DOWN, "links_down", "links to neighbours that went") \
	X(HELLO_DAMPED, "damped", "times that a port was rested, as its link kept failing") \
	X(HELLO_RESTARTS, "restarts", "nodes that were replaced at their address") \
	X(HELLO_UNANSWERED, "unanswered", "addresses that never answered a challenge") \
	X(HELLO_MTU_PROBLEMS, "mtu_problems", "links found to drop full-size frames") \
	X(HELLO_DUPLICATE_NAME, "duplicate_name", "hellos from a node whose name is taken") \
	X(HELLO_DROP_OTHER_KEY, "drop_other_key", "sealed under another key, or altered") \
	X(HELLO_DROP_VERSION, "drop_version", "from another version of weft") \
	X(HELLO_DROP_MALFORMED, "drop_malformed", "truncated, or with impossible fields") \
	X(HELLO_DROP_ADDRESS, "drop_wrong_address", "not from the address that they name") \
	X(HELLO_DROP_REPLAYED, "drop_replayed", "no newer than the last from their sender") \
	X(HELLO_DROP_OWN, "drop_own", "this node's own, heard again on the port that sent them") \
	X(HELLO_DROP_TABLE_FULL, "drop_table_full", "from a node past the limit on neighbours") \
	X(HELLO_DROP_NO_BUFFER, "drop_no_buffer", "not sent, as the pools were dry")
/* clang-format on */

enum {
	HELLO_COUNTERS(COUNTER_ID)
};

enum hello_flag {
	HELLO_HAS_INBOX = 1 << 0,
	HELLO_SPEAKS_TCP = 1 << 1,
	HELLO_ASKS = 1 << 2,	       /* for an answer */
	HELLO_ASKS_FULL_SIZE = 1 << 3, /* for one that is padded to the link's MTU */
	HELLO_ASKS_PEERS = 1 << 4,     /* for introductions */
	HELLO_MTU_PROBLEM = 1 << 5,    /* the addressee's full-size frames don't arrive */
	HELLO_GOODBYE = 1 << 6,
	HELLO_TO_GROUP = 1 << 7,
};

#define HELLO_REQUESTS (HELLO_ASKS | HELLO_ASKS_FULL_SIZE | HELLO_ASKS_PEERS)

struct hello_address {
	rte_be32_t address;
	rte_be16_t udp_port;
} PACKED;
static_assert(sizeof(struct hello_address) == 6, "wire format");

/* Names one hello of one start of a node. Every hello is a challenge, and this is its answer. */
struct challenge {
	uint64_t incarnation;
	uint64_t sequence;
};

/* A hello, opened or yet to be sealed. */
struct hello {
	uint8_t flags;
	struct challenge answer; /* zero in a multicast */
	const struct hello_address *introductions;
	size_t introduction_count;
	size_t size; /* of its IP packet; on the way out, 0 for no padding */
	/* The rest is filled in by hello_send(). */
	struct challenge id;
	struct endpoint from;
	const char *name;
	uint8_t far_port;
	struct stage_map stages;
	uint16_t mtu;
};

/* Finds out whether frames as long as the MTU allows get here. */
struct full_size_check {
	bool heard;
	bool asked;	  /* and nothing has been heard since */
	uint8_t misses;	  /* times that the next to be heard was a small one */
	bool fails_there; /* the far end says that ours don't get there */
};

/* Another node's port, as heard on one of ours or named by a peer. */
struct link {
	UT_hash_handle hh;
	uint64_t key;
	LIST_ENTRY(link) on_port;
	struct endpoint endpoint;
	uint16_t mtu;

	uint64_t incarnation; /* of the node that answered from there; 0 until one has */
	uint64_t sequence;    /* of its latest hello */
	uint64_t heard_ns;
	uint64_t answered_sequence; /* the latest of our hellos that is known to have got there */
	uint64_t answered_ns;
	uint64_t round_trip_ns;		   /* the least so far */
	uint64_t stale_sequence;	   /* answers to our hellos up to this one prove nothing */
	const struct neighbour *neighbour; /* NULL until it has answered, or if its name is taken */
	struct neighbour_link published;

	struct challenge challenge; /* the latest from there */
	uint8_t requests;	    /* what that asked for, until it is answered */
	bool doubted;		    /* we ask, until it is heard or `tries_left` runs out */
	uint8_t tries_left;
	bool wants_peers;
	bool has_rival; /* for its name */
	bool multicast_heard;
	struct full_size_check full_size;

	bool is_due;
	uint32_t due_index;
	uint64_t retry_ns; /* 0 unless it is waiting for an answer */
	TAILQ_ENTRY(link) waiting;
};

/* The hellos on one port. */
struct beacon {
	struct hellos *hellos;
	uint8_t port;
	rte_be32_t address; /* 0 while the port isn't ready */
	LIST_HEAD(, link) links;
	size_t link_count;
	bool on_cable;
	struct timer timer;
	uint64_t sent_ns;
	uint64_t gap_ns; /* from that hello to the next; 0 before the first */
	unsigned int flaps;
	uint64_t flapped_ns;
	struct timer rest_timer; /* while it is set, the port counts as not ready */
};

struct hellos {
	struct net *net;
	struct loop *loop;
	uint64_t *counters;
	bool has_inbox;
	struct neighbours *tables[LCORES_MAX];
	struct hello_peer *peers;
	size_t peer_count;
	struct beacon *beacons;

	uint8_t salt[AEAD_SALT_SIZE];
	uint64_t incarnation;
	uint64_t start_ns;
	uint64_t sequence; /* of our latest hello */
	struct aead *sealer;
	uint8_t epochs[2];	 /* of the openers */
	struct aead *openers[2]; /* the second is NULL unless there is a second key */
	uint8_t *opened;
	size_t opened_size;

	struct link *links;
	uint64_t stale_sequence; /* for new links: ours when one last went */
	struct link **due;	 /* those that we owe a hello */
	size_t due_count;
	size_t due_capacity;
	struct timer due_timer;
	TAILQ_HEAD(link_queue, link) waiting;
	struct timer retry_timer;
	struct timer cable_timer;

	struct stranger *strangers;
	size_t stranger_count;
	size_t stranger_capacity;
};

/* ---- hello.c ---- */

/* How long a link on this port may be silent before it is asked. */
uint64_t beacon_silence_ns(const struct beacon *beacon);
/* Acts on a change in whether the port may be used. */
void beacon_review(void *context);

/* ---- hello_cable.c ---- */

void cables_init(struct hellos *hellos);
/* Call when a neighbour has come or gone on the port. */
void cables_review(struct hellos *hellos, unsigned int port);
bool link_is_on_cable(const struct hellos *hellos, const struct link *link);
/* Returns whether the hello shows that a later one of ours got there than any did before. */
bool link_note_answer(struct hellos *hellos, struct link *link, const struct hello *hello);
bool beacon_has_neighbour(const struct beacon *beacon);
/* The port has lost all its neighbours. May start its rest. */
void beacon_note_flap(struct beacon *beacon);

/* ---- hello_message.c ---- */

void hello_keys_init(struct hellos *hellos, const struct secret *cluster_key);
void hello_keys_release(struct hellos *hellos);
void hello_send(struct hellos *hellos, const struct endpoint *to, const struct hello *hello);
/* Counts what it refuses. The hello is valid until the next call. */
bool hello_open(struct hellos *hellos, const struct datagram *datagram, struct hello *hello);
/* How long ago we sent the hello with that sequence. */
uint64_t hello_age_ns(const struct hellos *hellos, uint64_t sequence);
/* Whether it answers a recent hello of ours, later than `stale_sequence`. */
bool hello_answers(const struct hellos *hellos, const struct hello *hello, uint64_t stale_sequence);

/* ---- hello_mtu.c ---- */

/* The size of a hello that tests this MTU. */
size_t full_size_of(uint16_t mtu);
bool full_size_is_settled(const struct full_size_check *check);
bool full_size_fails_here(const struct full_size_check *check);
/* Whether the question that is being sent should ask for a full-size answer. */
bool full_size_ask(struct full_size_check *check);
void full_size_hear(struct full_size_check *check, const struct hello *hello, uint16_t mtu);

/* ---- hello_link.c ---- */

void links_hear(struct hellos *hellos, const struct hello *hello);
/* Asks an address that may be a node's, and for introductions if `wants_peers`. */
void links_greet(struct hellos *hellos, const struct endpoint *endpoint, bool wants_peers);
/* Asks the port's links that have been silent. */
void links_sweep(struct hellos *hellos, const struct beacon *beacon);
void links_drop_port(struct hellos *hellos, unsigned int port);
void links_release(struct hellos *hellos);
bool links_lead_to_neighbour(const struct hellos *hellos, const struct endpoint *endpoint);
/* Starts asking a link whether it is still there, unless that is under way. */
void link_doubt(struct hellos *hellos, struct link *link);
void link_give_up(struct hellos *hellos, struct link *link);

/* ---- hello_exchange.c ---- */

void exchange_init(struct hellos *hellos);
void exchange_stop(struct hellos *hellos);
/* Call after a change to a link: sends it, soon, whatever it is owed or must be asked. */
void exchange_update(struct hellos *hellos, struct link *link);
/* Asks now, even if an earlier question is open, and gives up after `tries`. */
void exchange_doubt(struct hellos *hellos, struct link *link, uint8_t tries);
void exchange_forget(struct hellos *hellos, struct link *link);

/* ---- hello_stranger.c ---- */

void strangers_note(struct hellos *hellos, struct stranger stranger);
