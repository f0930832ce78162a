/*
 * AES-GCM. A nonce is a counter, and the caller never seals twice with one. Renew a key before it
 * has sealed AEAD_KEY_LIMIT_BYTES. An aead is used by one thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "seal/secret.h"

#define AEAD_TAG_SIZE 16
#define AEAD_SALT_SIZE 16
#define AEAD_KEY_LIMIT_BYTES (UINT64_C(1) << 38) /* within RFC 8446, section 5.5 */

struct aead;

/* Every distinct secret, label and epoch gives an unrelated key. */
struct aead *aead_new(const struct secret *secret, const char *label, uint64_t epoch);
void aead_free(struct aead *aead);
/*
 * Switches to the subkey that a random salt names, of the key that aead_new() made. It is far
 * cheaper than a new aead. A key that has subkeys must never seal anything itself.
 */
void aead_salt(struct aead *aead, const uint8_t salt[AEAD_SALT_SIZE]);

/* Writes `length` bytes and then the tag to `sealed`, which may be `plain`. */
void aead_seal(struct aead *aead, uint64_t nonce, const void *header, size_t header_length,
	       const void *plain, size_t length, void *sealed);
/* `length` excludes the tag. On failure `plain` holds rubbish, so it must be private. */
bool aead_open(struct aead *aead, uint64_t nonce, const void *header, size_t header_length,
	       const void *sealed, size_t length, void *plain);
