#include "seal/aead.h"

#include <endian.h>
#include <string.h>

#include "base/memory.h"
#include "seal/gcm.h"

struct aead {
	void *schedule;
	uint8_t iv[GCM_IV_SIZE];
	void *parent; /* the first schedule, once there is a subkey */
};

static void set_key(struct aead *aead, struct secret *material)
{
	aead->schedule = GCM_FASTEST.expand(aead->schedule, material->bytes);
	memcpy(aead->iv, material->bytes + GCM_KEY_SIZE, GCM_IV_SIZE);
	secret_wipe(material);
}

struct aead *aead_new(const struct secret *secret, const char *label, uint64_t epoch)
{
	uint64_t context = htobe64(epoch);
	struct secret material = secret_derive(secret, label, &context, sizeof(context));
	struct aead *aead = NEW(struct aead);

	set_key(aead, &material);
	return aead;
}

void aead_free(struct aead *aead)
{
	if (aead == NULL)
		return;
	if (aead->parent != NULL)
		GCM_FASTEST.release(aead->parent);
	GCM_FASTEST.release(aead->schedule);
	free(aead);
}

/* The subkey is the parent's key stream for the salt's first 12 bytes. The rest mask its IV. */
void aead_salt(struct aead *aead, const uint8_t salt[AEAD_SALT_SIZE])
{
	struct secret material = {0};
	struct gcm_job job = {.in = &material, .out = &material, .length = sizeof(material)};
	uint8_t tag[AEAD_TAG_SIZE];

	if (aead->parent == NULL) {
		aead->parent = aead->schedule;
		aead->schedule = NULL;
	}
	memcpy(job.iv, salt, GCM_IV_SIZE);
	memcpy(material.bytes + GCM_KEY_SIZE, salt + GCM_IV_SIZE, AEAD_SALT_SIZE - GCM_IV_SIZE);
	GCM_FASTEST.seal(aead->parent, &job, tag);
	set_key(aead, &material);
}

/* The counter is masked with a secret IV, as in RFC 8446, section 5.3. */
static void set_iv(struct gcm_job *job, const struct aead *aead, uint64_t nonce)
{
	const size_t fixed = GCM_IV_SIZE - sizeof(nonce);
	uint64_t tail;

	memcpy(&tail, aead->iv + fixed, sizeof(tail));
	tail ^= htobe64(nonce);
	memcpy(job->iv, aead->iv, fixed);
	memcpy(job->iv + fixed, &tail, sizeof(tail));
}

void aead_seal(struct aead *aead, uint64_t nonce, const void *header, size_t header_length,
	       const void *plain, size_t length, void *sealed)
{
	struct gcm_job job = {{0}, header, header_length, plain, sealed, length};

	set_iv(&job, aead, nonce);
	GCM_FASTEST.seal(aead->schedule, &job, (uint8_t *)sealed + length);
}

bool aead_open(struct aead *aead, uint64_t nonce, const void *header, size_t header_length,
	       const void *sealed, size_t length, void *plain)
{
	struct gcm_job job = {{0}, header, header_length, sealed, plain, length};

	set_iv(&job, aead, nonce);
	return GCM_FASTEST.open(aead->schedule, &job, (const uint8_t *)sealed + length);
}
