/* Key material: the cluster key, a cast's secret, or what a handshake exports. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct secret {
	uint8_t bytes[32];
};

/* HKDF-SHA256. */
struct secret secret_derive(const struct secret *from, const char *label, const void *context,
			    size_t context_length);
void secret_wipe(struct secret *secret);
