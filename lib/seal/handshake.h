/*
 * A TLS 1.3 handshake in memory: the cluster key as pre-shared key, with X25519. It has three
 * flights, each small enough for MPA private data, and yields one secret. One thread uses each.
 */
#pragma once

#include "base/bytes.h"
#include "base/random.h"
#include "seal/secret.h"

enum handshake_status {
	HANDSHAKE_FAILED,
	HANDSHAKE_CONTINUES,
	HANDSHAKE_DONE,
};

struct handshake;

/* Loads OpenSSL's algorithms, which takes milliseconds. Call it before polling begins. */
void handshake_prepare(void);

/* Everything that OpenSSL draws comes from `random`. It and `key` outlive the handshake. */
struct handshake *handshake_new(const struct secret *key, struct random *random, bool initiator);
/* Lets a responder accept `second` as well, which outlives its first step. */
void handshake_accept_too(struct handshake *handshake, const struct secret *second);
void handshake_free(struct handshake *handshake);

/* Takes the peer's whole flight, at first an empty one for the initiator, and appends our own. */
enum handshake_status handshake_step(struct handshake *handshake, const void *flight, size_t length,
				     struct writer *answer);
/* Once it is done. */
struct secret handshake_export(struct handshake *handshake);
