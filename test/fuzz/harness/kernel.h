/*
 * Gives a frame or train to a real driver's receiving code, as Linux or a capture would. Only the
 * system call is a stand-in.
 */
#pragma once

#include "base/bytes.h"
#include "port/pool.h"
#include "port/port.h"

enum framing {
	FRAMING_VIRTIO,	 /* a packet socket, with virtio headers */
	FRAMING_AUXDATA, /* one before Linux 6.2, which doesn't say where to cut */
	FRAMING_SOCKET,	 /* a UDP socket, which has the frame's addresses and payload */
	FRAMING_CAPTURE,
	FRAMINGS,
};

struct arrival {
	enum framing framing;
	struct reader frame;
	uint16_t segment_size;
	bool checked; /* the host vouches for its TCP or UDP checksum */
};

/* What the driver of that port would hand up, or NULL. */
struct rte_mbuf *kernel_deliver(const struct arrival *arrival, const struct port *port,
				struct pools *pools);
