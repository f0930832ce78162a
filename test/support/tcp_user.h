/* One end of a TCP connection, which writes a known pattern and checks what it reads against it. */
#pragma once

#include "tcp/tcp.h"

/* Byte i of a stream is i modulo this prime, so no size of buffer hides a slip. */
#define TCP_USER_PERIOD 251

/* Fill in the first group, and leave the rest zero. */
struct tcp_user {
	struct net *net;
	uint64_t to_write;
	bool keeps_open;      /* otherwise a FIN follows the last byte */
	struct random *sizes; /* if set, writes have random sizes */

	struct tcp_connection *connection; /* NULL before and after */
	struct timer retry;
	uint64_t written;
	uint64_t received;
	bool connected;
	bool garbled;
	bool finished;
	bool closed;
	const char *cause;
};

void tcp_user_connect(struct tcp_user *user, struct tcp *tcp, const struct tcp_address *to);
/* For tcp_listen(), with the user as the context. */
void tcp_user_accept(void *context, struct tcp_connection *connection);
/* Call after raising `to_write`. */
void tcp_user_write(void *context);
void tcp_user_abort(struct tcp_user *user);
/* The bytes of a stream from `offset` on, as many as fit in an mbuf. */
const uint8_t *tcp_user_pattern(uint64_t offset);
