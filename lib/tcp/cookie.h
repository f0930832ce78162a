/*
 * SYN cookies (RFC 4987 section 3.6): a sequence number that proves that we answered a SYN, and
 * holds its options, so that nothing need be remembered.
 */
#pragma once

#include "tcp/connection.h"

#define COOKIE_PERIOD_NS (8 * SECOND_NS) /* a cookie is good in its own period and the next */

uint32_t cookie_make(const struct tcp *tcp, const struct connection_key *key,
		     const struct segment *syn);
/* Whether `ack` returns a cookie. If so, `syn` becomes the SYN that it answered. */
bool cookie_check(const struct tcp *tcp, const struct connection_key *key,
		  const struct segment *ack, struct segment *syn);
