/* The AES-128-GCM back ends behind aead.h. They give the same bytes. */
#pragma once

#include "seal/aead.h"

#define GCM_KEY_SIZE 16
#define GCM_IV_SIZE 12

struct gcm_job {
	uint8_t iv[GCM_IV_SIZE];
	const void *header;
	size_t header_length;
	const void *in;
	void *out;
	size_t length;
};

struct gcm_backend {
	/* Reuses `schedule` unless it is NULL. */
	void *(*expand)(void *schedule, const uint8_t key[GCM_KEY_SIZE]);
	void (*release)(void *schedule);
	void (*seal)(void *schedule, const struct gcm_job *job, uint8_t tag[AEAD_TAG_SIZE]);
	bool (*open)(void *schedule, const struct gcm_job *job, const uint8_t tag[AEAD_TAG_SIZE]);
};

extern const struct gcm_backend gcm_openssl;

#ifdef __x86_64__
extern const struct gcm_backend gcm_ipsec_mb;
#define GCM_FASTEST gcm_ipsec_mb
#else
#define GCM_FASTEST gcm_openssl
#endif
