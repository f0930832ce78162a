#include "seal/secret.h"

#include <err.h>
#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/kdf.h>
#include <openssl/params.h>

#include "base/bytes.h"
#include "base/memory.h"

static void *allocate(size_t size, const char *file UNUSED, int line UNUSED)
{
	return memory_raw(size);
}

static void *resize(void *allocation, size_t size, const char *file UNUSED, int line UNUSED)
{
	return memory_resize(allocation, size);
}

/* Otherwise a lack of memory would pass for a fault of OpenSSL's, or for a peer's wrong key. */
__attribute__((constructor)) static void govern_allocation(void)
{
	CRYPTO_set_mem_functions(allocate, resize, NULL);
}

struct secret secret_derive(const struct secret *from, const char *label, const void *context,
			    size_t context_length)
{
	struct writer info = {0};
	struct secret derived = *from;
	char digest[] = "SHA256";
	int mode = EVP_KDF_HKDF_MODE_EXPAND_ONLY; /* secrets are uniformly random already */

	write_bytes(&info, label, strlen(label) + 1);
	if (context_length > 0)
		write_bytes(&info, context, context_length);

	const OSSL_PARAM parameters[] = {
		OSSL_PARAM_int(OSSL_KDF_PARAM_MODE, &mode),
		OSSL_PARAM_utf8_string(OSSL_KDF_PARAM_DIGEST, digest, sizeof(digest) - 1),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, derived.bytes, sizeof(derived.bytes)),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_INFO, info.data, info.length),
		OSSL_PARAM_END,
	};
	EVP_KDF *hkdf = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_HKDF, NULL);
	EVP_KDF_CTX *kdf = EVP_KDF_CTX_new(hkdf);

	if (kdf == NULL || EVP_KDF_derive(kdf, derived.bytes, sizeof(derived), parameters) != 1)
		errx(1, "OpenSSL's HKDF failed");
	EVP_KDF_CTX_free(kdf);
	EVP_KDF_free(hkdf);
	free(info.data);
	return derived;
}

bool secret_equal(const struct secret *one, const struct secret *other)
{
	return CRYPTO_memcmp(one, other, sizeof(*one)) == 0;
}
