#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <intel-ipsec-mb.h>
#include <openssl/crypto.h>

#include "base/memory.h"
#include "seal/gcm.h"

#define SCHEDULE_ALIGNMENT 64 /* as the header declares it */

/* Only its table of functions for this CPU is used, so all threads share it. */
static IMB_MGR *manager;

static void create_manager(void)
{
	manager = alloc_mb_mgr(0);
	if (manager == NULL)
		memory_exhausted();
	init_mb_mgr_auto(manager, NULL);
	if (imb_get_errno(manager) != 0)
		errx(1, "no AES-GCM on this CPU: %s", imb_get_strerror(imb_get_errno(manager)));
}

static void *expand(void *schedule, const uint8_t key[GCM_KEY_SIZE])
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (schedule == NULL &&
	    posix_memalign(&schedule, SCHEDULE_ALIGNMENT, sizeof(struct gcm_key_data)) != 0)
		memory_exhausted();
	pthread_once(&once, create_manager);
	IMB_AES128_GCM_PRE(manager, key, schedule);
	return schedule;
}

static void release(void *schedule)
{
	explicit_bzero(schedule, sizeof(struct gcm_key_data));
	free(schedule);
}

static void seal(void *schedule, const struct gcm_job *job, uint8_t tag[AEAD_TAG_SIZE])
{
	struct gcm_context_data context;

	IMB_AES128_GCM_ENC(manager, schedule, &context, job->out, job->in, job->length, job->iv,
			   job->header, job->header_length, tag, AEAD_TAG_SIZE);
}

static bool open_sealed(void *schedule, const struct gcm_job *job, const uint8_t tag[AEAD_TAG_SIZE])
{
	struct gcm_context_data context;
	uint8_t computed[AEAD_TAG_SIZE];

	IMB_AES128_GCM_DEC(manager, schedule, &context, job->out, job->in, job->length, job->iv,
			   job->header, job->header_length, computed, AEAD_TAG_SIZE);
	return CRYPTO_memcmp(computed, tag, AEAD_TAG_SIZE) == 0;
}

const struct gcm_backend gcm_ipsec_mb = {expand, release, seal, open_sealed};
