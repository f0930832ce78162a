/*
 * The memory of one end of an RDMA conversation. Each region is an allocation of its own, so ASan
 * sees an access outside it, or after it has been released.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGION_SIZE 3000 /* more than two packets */

enum region {
	REGION_SOURCE, /* the peer may only read it */
	REGION_WRITTEN,
	REGION_READ_INTO,
	REGION_RECEIVED,
	REGION_COUNT,
};

struct regions {
	uint8_t *at[REGION_COUNT];
};

struct regions regions_new(void);
/* Whether it holds the bytes that every source has. */
bool region_is_filled(const struct regions *regions, enum region region);
/* Fails the test if the source has changed. */
void regions_release(struct regions *regions);
