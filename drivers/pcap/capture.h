/* Reads the Ethernet frames of a pcap or pcapng file. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Linux captures a train whole: the longest IPv4 packet, in a frame with two VLAN tags. */
#define CAPTURE_FRAME_MAX (UINT16_MAX + 22)

struct capture;

struct capture_frame {
	uint64_t number;     /* from 1, as Wireshark counts */
	uint64_t time_ns;    /* since 1970 */
	const uint8_t *data; /* valid until the next call */
	size_t length;
};

enum capture_result {
	CAPTURE_FRAME,
	CAPTURE_END,
	CAPTURE_FAILED, /* the error names the file and the frame */
};

struct capture *capture_open(const char *path, struct error *error);
enum capture_result capture_next(struct capture *capture, struct capture_frame *frame,
				 struct error *error);
void capture_close(struct capture *capture);
