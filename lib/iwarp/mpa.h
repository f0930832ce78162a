/*
 * An MPA connection: start-up, then ULPDUs over TCP. It runs on the lcore of its TCP.
 *
 * Handlers are called from the loop, never from inside a call to this interface, and may call any
 * of it. After `closed`, mpa_close() or mpa_abort() the connection is gone.
 */
#pragma once

#include "iwarp/mpa_frame.h"
#include "iwarp/mpa_startup.h"
#include "tcp/tcp.h"

struct mpa;

struct mpa_handlers {
	/*
	 * The peer's Request or Reply. A responder answers, now or later, with mpa_reply(). An
	 * initiator may send from here on, unless the Reply rejects it; then `closed` follows.
	 */
	void (*started)(void *context, const struct mpa_startup *peer);
	void (*received)(void *context, const uint8_t *ulpdu, size_t length);
	void (*writable)(void *context); /* mpa_room() is no longer 0 */
	/*
	 * Optional. A bad FPDU came, and nothing more will. There is time to send a last message
	 * before mpa_close(). Without this handler, or if it was a responder's first, the
	 * connection is reset, and `closed` called.
	 */
	void (*broken)(void *context, enum iwarp_fault fault);
	/* `cause` is NULL if the peer closed it between two FPDUs. */
	void (*closed)(void *context, const char *cause);
};

/* FPDUs being packed into one mbuf, so that each TCP segment begins with one. */
struct mpa_train {
	struct rte_mbuf *mbuf;
	struct mpa_framing *framing;
	size_t mss;
	size_t segment_end; /* of the segment being filled, from the start of the mbuf */
	size_t end;
};

/* Every failure is reported through `closed`, also a start-up that takes too long. */
struct mpa *mpa_connect(struct net *net, struct tcp *tcp, const struct tcp_address *to,
			const struct mpa_startup *request, const struct mpa_handlers *handlers,
			void *context);
/* Adopts what a TCP listener has accepted. */
struct mpa *mpa_accept(struct net *net, struct tcp_connection *connection,
		       const struct mpa_handlers *handlers, void *context);
/* Sends what mpa_startup_answer() made. After one that rejects, call mpa_close(). */
void mpa_reply(struct mpa *mpa, const struct mpa_startup *reply);

/* tcp_room(), but 0 during start-up, which for a responder lasts until an FPDU has come. */
size_t mpa_room(const struct mpa *mpa);
/* For tcp_info(), tcp_mss() and tcp_peer(). */
struct tcp_connection *mpa_tcp(const struct mpa *mpa);

/* Takes an mbuf for about `bytes` of FPDUs, a train at most. False when the pool is dry. */
bool mpa_train_start(struct mpa_train *train, struct mpa *mpa, size_t bytes);
/*
 * Where to put the next ULPDU, and in `room` how long it may be, which is at least `least`. NULL
 * when the train is full. One that takes all of `room` ends its segment.
 */
uint8_t *mpa_train_next(struct mpa_train *train, size_t least, size_t *room);
/*
 * Gives up alignment: the next ULPDU may run on for `length` bytes and to the end of that segment,
 * as far as the train goes. For a peer that places nothing before TCP has put it in order.
 */
void mpa_train_stretch(struct mpa_train *train, size_t length);
/* Frames that ULPDU. */
void mpa_train_add(struct mpa_train *train, size_t length);
/*
 * Sends whole FPDUs, such as a train's mbuf, and takes over the caller's reference. Without markers
 * FPDUs don't depend on their place, so the same mbuf may be sent on another connection too.
 */
void mpa_send(struct mpa *mpa, struct rte_mbuf *fpdus);

/* What has been sent is still delivered, if the peer takes it within seconds. */
void mpa_close(struct mpa *mpa);
void mpa_abort(struct mpa *mpa);
