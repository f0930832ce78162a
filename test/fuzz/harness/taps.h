/* The places where the meddler is given messages. Each stays in force until taps_remove(). */
#pragma once

#include "base/bytes.h"
#include "drivers/wire/wire.h"
#include "net/datagram.h"

enum frame_part {
	TAP_FRAME,     /* from the EtherType on */
	TAP_TCP,       /* from the TCP header on, be it real or inside UDP */
	TAP_DATAGRAMS, /* weft's own, of the kinds in a mask */
};

/*
 * What arrives at a port. Lengths and checksums in the headers before the part are mended. Remove
 * the wire's tap, or close the port, before taps_remove().
 */
void tap_port(struct port *port, enum frame_part part, unsigned int kinds);
/* Hands a packet to a port, by way of its tap if it has one. */
void tap_inject_ip(struct port *port, rte_be32_t source, uint8_t protocol, rte_be32_t destination,
		   struct reader payload);

/* Makes the checksums of an IPv4 frame agree with its bytes. */
void frame_mend(struct writer *frame, bool lengths_too);
/* Lets ASan see a read past the end of a frame, which is far from the end of its mbuf. */
void frame_fence(struct rte_mbuf *frame);

/* What is written to any TCP connection. */
void tap_tcp_writes(void);
/* What any MPA connection receives. */
void tap_ulpdus(void);
/* What is sent on any stream of the services in a mask. */
void tap_streams(unsigned int services);

void taps_remove(void);
