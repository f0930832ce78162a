#include <err.h>
#include <string.h>

#include <openssl/evp.h>

#include "seal/gcm.h"

/* With valid arguments these calls fail only for lack of memory. */
static void require(bool done)
{
	if (!done)
		errx(1, "OpenSSL's AES-GCM failed");
}

static void *expand(void *schedule, const uint8_t key[GCM_KEY_SIZE])
{
	EVP_CIPHER_CTX *cipher = schedule != NULL ? schedule : EVP_CIPHER_CTX_new();

	require(cipher != NULL && EVP_EncryptInit_ex2(cipher, EVP_aes_128_gcm(), key, NULL, NULL));
	return cipher;
}

static void release(void *schedule)
{
	EVP_CIPHER_CTX_free(schedule);
}

static void transform(EVP_CIPHER_CTX *cipher, const struct gcm_job *job, bool encrypt)
{
	int length;

	require(EVP_CipherInit_ex2(cipher, NULL, NULL, job->iv, encrypt, NULL));
	if (job->header_length > 0)
		require(EVP_CipherUpdate(cipher, NULL, &length, job->header,
					 (int)job->header_length));
	if (job->length > 0)
		require(EVP_CipherUpdate(cipher, job->out, &length, job->in, (int)job->length));
}

static void seal(void *schedule, const struct gcm_job *job, uint8_t tag[AEAD_TAG_SIZE])
{
	int length;

	transform(schedule, job, true);
	require(EVP_CipherFinal_ex(schedule, tag, &length));
	require(EVP_CIPHER_CTX_ctrl(schedule, EVP_CTRL_AEAD_GET_TAG, AEAD_TAG_SIZE, tag));
}

static bool open_sealed(void *schedule, const struct gcm_job *job, const uint8_t tag[AEAD_TAG_SIZE])
{
	uint8_t expected[AEAD_TAG_SIZE];
	int length;

	memcpy(expected, tag, sizeof(expected));
	transform(schedule, job, false);
	require(EVP_CIPHER_CTX_ctrl(schedule, EVP_CTRL_AEAD_SET_TAG, AEAD_TAG_SIZE, expected));
	return EVP_CipherFinal_ex(schedule, expected, &length) == 1;
}

const struct gcm_backend gcm_openssl = {expand, release, seal, open_sealed};
