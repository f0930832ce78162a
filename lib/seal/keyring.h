/* A node seals under its first key. While the cluster changes keys, it accepts a second too. */
#pragma once

#include "seal/secret.h"

struct keyring {
	struct secret first;
	struct secret second;
	bool has_second;
};

static inline bool keyring_holds(const struct keyring *keys, const struct secret *key)
{
	return secret_equal(&keys->first, key) ||
	       (keys->has_second && secret_equal(&keys->second, key));
}

static inline void keyring_wipe(struct keyring *keys)
{
	explicit_bzero(keys, sizeof(*keys));
}
