/* Key material: the cluster key, a cast's secret, or what a handshake exports. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct secret {
	uint8_t bytes[32];
};

/* HKDF-Expand with SHA-256. Its info is the label, a NUL and up to 900 bytes of context. */
struct secret secret_derive(const struct secret *from, const char *label, const void *context,
			    size_t context_length);
/* In constant time. */
bool secret_equal(const struct secret *one, const struct secret *other);

static inline void secret_wipe(struct secret *secret)
{
	explicit_bzero(secret, sizeof(*secret));
}
