/*
 * What the files of this layer share.
 *
 * Calls from above and packets from below only change state and wake the association. Its timer
 * then does the work at the end of the pass: it frees what has ended, gives streams their turns,
 * and sends the train in hand. So no stream or association is freed under a caller.
 */
#pragma once

#include "base/hash.h"
#include "iwarp/mpa.h"
#include "iwarp/rdmap.h"
#include "seal/handshake.h"
#include "stream/offer.h"
#include "stream/record.h"
#include "stream/reorder.h"
#include "stream/stream.h"

/* Lcore n listens on these ports plus n. */
#define STREAM_TCP_PORT TCP_STREAM_PORT_FIRST
#define STREAM_ADJACENT_TCP_PORT (STREAM_TCP_PORT + LCORES_MAX)
static_assert(STREAM_TCP_PORT % LCORES_MAX == 0, "a port names its lcore");

/* What a stream may have under way or unread: 1 ms at 32 Gbit/s, or a failover at 2 Gbit/s. */
#define STREAM_WINDOW ((uint64_t)4 * 1024 * 1024)
/* The same where a path is long, or has forwarders: 13 ms at 10 Gbit/s. */
#define STREAM_LONG_WINDOW (4 * STREAM_WINDOW)
/* How much later than a direct link a busy line may deliver, through its forwarders. */
#define LINE_LAG_NS (15 * MILLISECOND_NS)
/* The credit that a segment costs beyond its bytes, for the memory that holds it. */
#define SEGMENT_COST 128
#define STREAM_CAUSE_MAX 400 /* fits a record at the least MTU */

#define STREAM_COUNTERS(X)                                                                      \
	X(STREAM_ASSOCIATIONS, "associations", "associations that completed their handshake")   \
	X(STREAM_ASSOCIATIONS_FAILED, "associations_failed", "associations lost while in use")  \
	X(STREAM_PATHS, "paths", "paths that joined an association")                            \
	X(STREAM_PATHS_LOST, "paths_lost", "paths that left a live association")                \
	X(STREAM_PATHS_SILENT, "paths_silent", "times that a path was set aside as silent")     \
	X(STREAM_STREAMS, "streams", "streams opened by either end")                            \
	X(STREAM_RESENT_BYTES, "resent_bytes", "bytes sent again on another path")              \
	X(STREAM_COPIED_BYTES, "copied_bytes", "bytes of Sends that had to wait in a copy")     \
	X(STREAM_NO_BUFFER, "no_buffer", "times that sending waited for a packet buffer")       \
	X(STREAM_DROP_DUPLICATE, "drop_duplicate", "records that had come already")             \
	X(STREAM_DROP_BAD_CRC, "drop_bad_crc", "FPDUs with a bad CRC")                          \
	X(STREAM_DROP_FORGED, "drop_forged", "records that were altered or not for this key")   \
	X(STREAM_DROP_MALFORMED, "drop_malformed", "authentic records that broke the protocol") \
	X(STREAM_DROP_OFFER, "drop_offer", "paths for another version, node or association")    \
	X(STREAM_DROP_WRONG_KEY, "drop_wrong_key", "handshakes under another key")              \
	X(STREAM_DROP_UNPROVEN, "drop_unproven", "paths with no fresh proof, such as replays")  \
	X(STREAM_DROP_BUSY, "drop_busy", "connections refused while too many were unproven")

enum {
	STREAM_COUNTERS(COUNTER_ID)
};

struct service {
	void (*accept)(void *context, struct stream *stream);
	void *context;
};

struct peer {
	char name[NODE_NAME_SIZE];
	TAILQ_HEAD(, association) associations; /* ours, and theirs that are proven */
	UT_hash_handle hh;
};

/* An lcore of this same node. */
struct sibling {
	struct streams *streams;
	struct association *association; /* that we open streams in */
};

TAILQ_HEAD(path_list, path);

struct streams {
	struct net *net;
	struct loop *loop;
	struct tcp *tcp;
	struct neighbours *neighbours;
	struct keyring keys;
	struct parting *partings;
	uint64_t *counters;
	uint16_t tcp_port; /* of lcore 0, on every node */
	struct tcp_listener *listener;
	struct neighbour_watch watch;
	struct service services[SERVICE_END];
	struct association *associations; /* by id */
	uint32_t associations_opened;
	struct peer *peers; /* by name */
	struct sibling siblings[LCORES_MAX];
	struct path_list strangers; /* accepted, and yet to make an offer */
	size_t unproven;	    /* paths and associations that anyone could have caused */
};

enum path_state {
	PATH_OPENING,
	PATH_UP,
	PATH_SILENT, /* gets nothing new until it is heard again */
};

struct path {
	TAILQ_ENTRY(path) link;
	struct streams *streams;
	struct association *association; /* NULL for a stranger */
	struct mpa *mpa;
	struct endpoint endpoint;
	enum path_state state;
	bool unproven;
	unsigned int quiet_ticks; /* since TCP last made progress */
	uint64_t acknowledged;	  /* by TCP, when we last looked */
	uint64_t waiting_since_ns;
	uint64_t received;
};

/* How far a sender may go beyond the short queue that TCP asks for. */
enum push {
	PUSH_PACED,
	PUSH_DIRECT, /* a little, because a Send that waits must be copied */
	PUSH_URGENT,
	PUSH_KINDS,
};

/* What a sender asks for. */
struct demand {
	enum push push;
	bool prompt; /* it is for a stream that minds delay */
	unsigned int path_limit;
	size_t least; /* bytes in one record */
	size_t bytes; /* in all */
};

/* The scheduler's answer. */
struct choice {
	struct path *path;
	bool earliest; /* no other path would deliver sooner */
	size_t room[PUSH_KINDS];
};

/* The train being filled, and the record being filled in it. */
struct packer {
	struct mpa_train train; /* open if it has an mbuf */
	struct choice choice;
	unsigned int path_limit;
	bool busy;	 /* this pass has filled a train already */
	uint8_t *record; /* NULL if none is open */
	size_t used;	 /* of its content */
	size_t capacity;
};

/* A train that the peer has not acknowledged. */
struct retained {
	STAILQ_ENTRY(retained) link;
	struct rte_mbuf *mbuf;
	uint64_t end_number; /* one past its last record */
	struct path *path;   /* NULL if that is gone */
	uint64_t sent_ns;
	uint64_t path_end; /* where it ends in the path's bytes */
};

TAILQ_HEAD(stream_queue, stream);

/* Credit and resets come first, and then each stream_priority. */
#define QUEUE_CONTROL 0
#define QUEUE_COUNT (STREAM_BULK + 2)

struct association {
	struct streams *streams;
	uint64_t id;
	UT_hash_handle hh;
	bool initiator;
	bool keyed;
	char *failure; /* once set, the next work ends it */
	struct timer work;
	struct timer tick;
	uint64_t prompt_until_ns;   /* a stream that is not bulk has sent lately */
	unsigned int quiet_ticks;   /* since any path made progress */
	unsigned int stalled_ticks; /* since the peer acknowledged what is retained */

	struct peer *peer; /* NULL while it takes no new streams */
	TAILQ_ENTRY(association) peer_link;
	struct parties parties;
	uint64_t peer_incarnation;
	unsigned int peer_lcore;

	struct handshake *handshake;
	struct writer flight; /* our latest */
	uint32_t next_path_number;
	struct range_set path_numbers; /* that the initiator has used */
	struct path_list paths;	       /* in order of our ports */

	struct records records;
	struct packer packer;
	STAILQ_HEAD(, retained) retained;
	size_t retained_bytes; /* of buffers */
	bool stranded;	       /* some of it may need another path */
	struct timer silence;
	uint64_t announced; /* the last acknowledgement that we sent */
	size_t unannounced_bytes;
	bool ack_due;
	struct timer ack_delay;

	bool local; /* with a sibling: it never fails, and has parcels for paths and records */
	struct parcel *parcel; /* being filled, or NULL */
	unsigned int parcels_away;
	struct association *twin; /* the other end; only that end's lcore uses this field */

	struct stream *by_id;
	struct stream *recent;
	uint32_t streams_opened;
	struct range_set streams_seen; /* the peer's ids, halved */
	struct stream_queue ready[QUEUE_COUNT];
	struct stream_queue chores;
	bool in_turn; /* a `writable` handler is running */
};

enum stream_state {
	STREAM_ANNOUNCED, /* later chunks have overtaken the peer's OPEN */
	STREAM_OPEN,
	STREAM_CLOSING, /* from here on its user is gone */
	STREAM_RESETTING,
	STREAM_ENDED,
};

struct stream {
	struct association *association;
	uint32_t id;
	UT_hash_handle hh;
	enum stream_state state;
	const struct stream_handlers *handlers;
	void *context;
	struct rdmap rdmap;
	TAILQ_ENTRY(stream) chore_link;
	bool has_chore;

	enum stream_service service;
	enum stream_priority priority;
	unsigned int path_limit;
	struct stream_queue *queue; /* where it waits for a turn, or NULL */
	TAILQ_ENTRY(stream) queue_link;
	bool open_due;
	bool credit_due;
	bool wants_room;
	const char *refusal; /* of a call of its user's, which the loop will report */
	char *reset_cause;
	uint32_t next_sequence;
	uint64_t spent; /* running totals of credit, outwards */
	uint64_t limit;
	size_t transfers;   /* Writes and Reads that use the caller's memory */
	size_t completions; /* that have ceased to, and are yet to be reported */

	bool paused;
	struct reorder early;
	uint64_t arrived; /* running totals of credit, inwards */
	uint64_t consumed;
	uint64_t granted; /* `consumed` at the last grant */
	uint64_t allowed;
	uint64_t window_max; /* that its user allows, whatever the paths need */
};

/* streams.c */
void peer_enlist(struct association *association);
void peer_delist(struct association *association);
/* One that exists or a new one, which may have failed already. */
struct association *peer_association(struct streams *streams, const char *name, unsigned int lcore);
/* The lcore of that node where a stream to this service and home ends. */
unsigned int peer_lcore_for(const struct streams *streams, const char *name,
			    enum stream_service service, uint8_t home);
/* Of the live associations that we opened with that lcore, or else `newest`. */
uint32_t peer_oldest_serial(const struct streams *streams, const char *name, unsigned int lcore,
			    uint32_t newest);
/* Enlists one that the peer has just proved, and fails those that it shows to be dead. */
void peer_admit(struct association *association);

/* association.c */
struct association *association_new(struct streams *streams, const struct parties *parties,
				    bool initiator);
void association_free(struct association *association);
const char *association_peer(const struct association *association);
/* Takes the keys from the finished handshake. */
void association_key(struct association *association);
/* The cause follows the peer's name. */
void association_fail(struct association *association, const char *cause);
/* For new streams, which must not fail for a fault that had passed when they were opened. */
bool association_is_fit(const struct association *association);
/* Starts the ticks that watch for silence, which stop when there is nothing to watch. */
void association_watch(struct association *association);

static inline void association_wake(struct association *association)
{
	timer_set_now(&association->work);
}

static inline void association_count(const struct association *association, int counter,
				     uint64_t amount)
{
	association->streams->counters[counter] += amount;
}

/* dial.c: the initiator's part in opening paths */
struct association *dial_association(struct streams *streams, const char *name, unsigned int lcore);
void dial_missing_paths(struct association *association);
void dial_on_reply(struct path *path, const struct mpa_startup *reply);

/* admit.c: the responder's part */
void admit_connection(void *context, struct tcp_connection *connection);
void admit_on_request(struct path *path, const struct mpa_startup *request);
void admit_on_greeting(struct path *path, const uint8_t *ulpdu, size_t length);

/* path.c */
extern const struct mpa_handlers path_handlers;
struct path *path_new(struct streams *streams, const struct endpoint *endpoint);
void path_attach(struct path *path, struct association *association);
void path_up(struct path *path);
/* Ends its connection with `end`, and frees it. What it held goes to another path. */
void path_close(struct path *path, void (*end)(struct mpa *mpa));
/* Counts why, and resets it. */
void path_drop(struct path *path, int counter);
/* Asks TCP, and notes any progress. */
struct tcp_info path_observe(struct path *path);
/* Takes over a reference. Returns where the FPDUs end in the path's bytes. */
uint64_t path_send(struct path *path, struct rte_mbuf *fpdus);

/* scheduler.c */
/* The credit of each stream, as the paths now are. */
uint64_t scheduler_window(const struct association *association);
bool scheduler_choose(struct association *association, const struct demand *demand,
		      struct choice *choice);

/* packer.c */
/* Space for the next chunk, of `room` bytes, or NULL if the sender must wait. */
uint8_t *packer_reserve(struct association *association, const struct demand *demand, size_t *room);
/* Adds the `length` bytes put there, followed by a payload that may lie elsewhere. */
void packer_commit(struct association *association, size_t length, const uint8_t *payload,
		   size_t payload_length);
size_t packer_room(struct association *association, const struct demand *demand);
void packer_flush(struct association *association);
/* Flushes at the end of a pass, with any acknowledgement. */
void packer_finish(struct association *association);
/* Sends a transient record. Returns false for lack of a buffer. */
bool packer_send_ack(struct path *path);

/* failover.c */
void failover_init(struct association *association);
void failover_release(struct association *association);
/* Sends a train of reliable records, and keeps it until they are acknowledged. */
void failover_send(struct path *path, struct rte_mbuf *train);
bool failover_has_room(const struct association *association);
void failover_on_record(struct association *association, size_t length);
void failover_on_ack(struct association *association, uint64_t received);
void failover_ack_now(struct association *association);
/* Looks out for silent paths, for as long as any has bytes under way. */
void failover_watch(struct association *association);
void failover_forget_path(struct path *path);
/* Sends again what late, silent or lost paths hold. */
void failover_rescue(struct association *association);

/* local.c: what packer.c does, for an association with a sibling */
bool local_is_named(const struct streams *streams, const char *name);
struct association *local_association(struct streams *streams, unsigned int lcore);
/* Its streams go on, and new ones get a new association. */
void local_retire(struct association *association);
size_t local_room(struct association *association, const struct demand *demand);
uint8_t *local_reserve(struct association *association, const struct demand *demand, size_t *room);
void local_commit(struct association *association, size_t length, const uint8_t *payload,
		  size_t payload_length);
void local_flush(struct association *association);

/* input.c */
/* Marks `chunks` as failed if the peer broke the protocol. */
void input_chunks(struct association *association, struct reader *chunks, bool reliable);
void input_record(struct path *path, const uint8_t *ulpdu, size_t length);
/* Delivers what is held, as far as it is in order. */
void input_resume(struct stream *stream);

/* output.c */
/* Call it after any change to what the stream has to send. */
void output_schedule(struct stream *stream);
/* Sends at once as much as the stream's place in line allows. */
void output_try(struct stream *stream);
size_t output_room(struct stream *stream);
void output_run(struct association *association);

/* stream.c */
struct stream *stream_new(struct association *association, uint32_t id, enum stream_state state);
void stream_free(struct stream *stream);
/* Frees finished work, and notes the completions to report. */
void stream_reap(struct stream *stream);
void stream_report_completions(struct stream *stream);
void stream_do_chore(struct stream *stream);
/* Ends it without a word to the peer, and tells its user if there still is one. */
void stream_end(struct stream *stream, const char *cause);
/* Aborts it for a fault of the peer's. Its user is told, so this is only for the loop to call. */
void stream_fault(struct stream *stream, enum iwarp_fault fault);

/* reunion.c */
/* Before an association fails because its peer has gone. */
void reunion_expect(struct association *association);
/* For a neighbour that is present. */
void reunion_hold(struct streams *streams, const struct neighbour *neighbour);
void reunions_release(struct streams *streams);
