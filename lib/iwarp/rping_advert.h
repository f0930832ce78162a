/* The one message of rping. The server's answers are as long, and mean nothing. */
#pragma once

#include <assert.h>
#include <rte_byteorder.h>

#include "base/macros.h"

struct rping_advert {
	rte_be64_t offset;
	rte_be32_t stag;
	rte_be32_t length;
} PACKED;
static_assert(sizeof(struct rping_advert) == 16, "wire format");

#define RPING_READ_DEPTH 1 /* a round has one Read */
