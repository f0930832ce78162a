/* The data of `capture`, from the node to the user: packets, each after this header. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

/* Both ends are on one host, so it is in the host's byte order. */
struct capture_record {
	uint64_t time_ns; /* on the node's clock */
	uint32_t length;
	uint32_t kept; /* the bytes that follow */
	uint8_t port;
	uint8_t outgoing;
} PACKED;
