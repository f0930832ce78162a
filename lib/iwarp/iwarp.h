/*
 * Plain iWARP: one RDMAP stream on one MPA connection, as RDMA cards and Linux siw speak it.
 * Nothing is authenticated. It runs on the lcore of its TCP.
 *
 * Handlers are called from the loop, never from inside a call to this interface, and may call any
 * of it. After `closed` or iwarp_close() the connection is gone, and touches no work or memory.
 */
#pragma once

#include "iwarp/mpa.h"
#include "iwarp/rdmap.h"

struct iwarp;

struct iwarp_handlers {
	/*
	 * Buffers and work may be posted from here on. A responder gets the `reply` that is about
	 * to go, and may add private data or reject. An initiator gets NULL, and the peer's Reply
	 * even if that rejects it. After a rejection `closed` follows.
	 */
	void (*started)(void *context, const struct mpa_startup *peer, struct mpa_startup *reply);
	void (*message)(void *context, const struct rdmap_message *message);
	void (*completed)(void *context, struct rdmap_work *work);
	/* `cause` is NULL if the peer closed it without a Terminate. */
	void (*closed)(void *context, const char *cause);
};

struct iwarp_config {
	/* An initiator's Request, or what a responder wants and can do. */
	struct mpa_startup startup;
	/* How long an initiator holds back its first FPDU. Linux siw can miss an immediate one. */
	uint64_t pause_ns;
	const struct iwarp_handlers *handlers;
	void *context;
};

struct iwarp *iwarp_connect(struct net *net, struct tcp *tcp, const struct tcp_address *to,
			    const struct iwarp_config *config);
struct iwarp *iwarp_accept(struct net *net, struct tcp_connection *connection,
			   const struct iwarp_config *config);

struct stag_table *iwarp_stags(struct iwarp *iwarp);
void iwarp_post(struct iwarp *iwarp, struct rdmap_work *work);
void iwarp_post_buffer(struct iwarp *iwarp, void *data, size_t size);

/* Work that has completed is still delivered. */
void iwarp_close(struct iwarp *iwarp);
