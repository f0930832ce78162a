#include "seal/handshake.h"

#include <err.h>
#include <pthread.h>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/memory.h"
#include "seal/openssl_random.h"

#define IDENTITY "weft"
#define EXPORTER_LABEL "EXPORTER-weft-association"

struct handshake {
	SSL *ssl;
	const struct secret *key;
	const struct secret *second; /* to try if the first flight fails under `key` */
	struct random *random;
};

/* Settings only, and constant once made, so that all nodes of a process share it. */
static SSL_CTX *settings;

/* With valid arguments these calls fail only for lack of memory. */
static void require(bool done)
{
	if (!done)
		errx(1, "OpenSSL cannot set up TLS 1.3: %s",
		     ERR_error_string(ERR_get_error(), NULL));
}

static SSL_SESSION *pre_shared_session(SSL *ssl)
{
	static const uint8_t aes_128_gcm_sha256[] = {0x13, 0x01};
	const struct handshake *handshake = SSL_get_app_data(ssl);
	struct secret key = secret_derive(handshake->key, "weft handshake", NULL, 0);
	SSL_SESSION *session = SSL_SESSION_new();

	require(session != NULL && SSL_SESSION_set1_master_key(session, key.bytes, sizeof(key)) &&
		SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, aes_128_gcm_sha256)) &&
		SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION));
	secret_wipe(&key);
	return session;
}

static int offer_key(SSL *ssl, const EVP_MD *digest UNUSED, const unsigned char **identity,
		     size_t *length, SSL_SESSION **session)
{
	*identity = (const unsigned char *)IDENTITY;
	*length = strlen(IDENTITY);
	*session = pre_shared_session(ssl);
	return 1;
}

static int find_key(SSL *ssl, const unsigned char *identity, size_t length, SSL_SESSION **session)
{
	bool ours = length == strlen(IDENTITY) && memcmp(identity, IDENTITY, length) == 0;

	*session = ours ? pre_shared_session(ssl) : NULL;
	return 1;
}

static void create_settings(void)
{
	struct random random = random_secure(); /* for ticket keys, which are never used */
	OSSL_LIB_CTX *library = openssl_random_context_new();

	require(library != NULL);
	openssl_random_use(&random);
	settings = SSL_CTX_new_ex(library, NULL, TLS_method());
	openssl_random_use(NULL);
	require(settings != NULL && SSL_CTX_set_min_proto_version(settings, TLS1_3_VERSION) &&
		SSL_CTX_set_ciphersuites(settings, "TLS_AES_128_GCM_SHA256") &&
		SSL_CTX_set1_groups_list(settings, "X25519") &&
		SSL_CTX_set1_sigalgs_list(settings, "ed25519") &&
		SSL_CTX_set_num_tickets(settings, 0));
	SSL_CTX_clear_options(settings, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
	SSL_CTX_set_options(settings, SSL_OP_NO_TICKET);
	SSL_CTX_set_mode(settings, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(settings, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_psk_use_session_callback(settings, offer_key);
	SSL_CTX_set_psk_find_session_callback(settings, find_key);
}

void handshake_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_settings);
}

static void begin(struct handshake *handshake, bool initiator)
{
	BIO *in = BIO_new(BIO_s_mem());
	BIO *out = BIO_new(BIO_s_mem());

	SSL_free(handshake->ssl);
	handshake->ssl = SSL_new(settings);
	require(handshake->ssl != NULL && in != NULL && out != NULL &&
		SSL_set_app_data(handshake->ssl, handshake));
	SSL_set_bio(handshake->ssl, in, out);
	if (initiator)
		SSL_set_connect_state(handshake->ssl);
	else
		SSL_set_accept_state(handshake->ssl);
}

struct handshake *handshake_new(const struct secret *key, struct random *random, bool initiator)
{
	struct handshake *handshake = NEW(struct handshake);

	handshake_prepare();
	*handshake = (struct handshake){.key = key, .random = random};
	begin(handshake, initiator);
	return handshake;
}

void handshake_accept_too(struct handshake *handshake, const struct secret *second)
{
	handshake->second = second;
}

void handshake_free(struct handshake *handshake)
{
	if (handshake == NULL)
		return;
	SSL_free(handshake->ssl);
	free(handshake);
}

static enum handshake_status step(struct handshake *handshake, const void *flight, size_t length,
				  struct writer *answer)
{
	SSL *ssl = handshake->ssl;
	char *output;

	if (length > 0)
		require(BIO_write(SSL_get_rbio(ssl), flight, (int)length) > 0);
	openssl_random_use(handshake->random);
	int outcome = SSL_get_error(ssl, SSL_do_handshake(ssl));

	openssl_random_use(NULL);
	ERR_clear_error();
	/* A responder may answer with a certificate instead of the key, which proves nothing. */
	if (outcome == SSL_ERROR_NONE && !SSL_session_reused(ssl))
		return HANDSHAKE_FAILED;

	long output_length = BIO_get_mem_data(SSL_get_wbio(ssl), &output);

	if (outcome != SSL_ERROR_NONE && (outcome != SSL_ERROR_WANT_READ || output_length == 0))
		return HANDSHAKE_FAILED;
	if (output_length > 0)
		write_bytes(answer, output, (size_t)output_length);
	require(BIO_reset(SSL_get_wbio(ssl)) == 1);
	return outcome == SSL_ERROR_NONE ? HANDSHAKE_DONE : HANDSHAKE_CONTINUES;
}

enum handshake_status handshake_step(struct handshake *handshake, const void *flight, size_t length,
				     struct writer *answer)
{
	enum handshake_status status = step(handshake, flight, length, answer);
	const struct secret *second = handshake->second;

	handshake->second = NULL;
	if (status != HANDSHAKE_FAILED || second == NULL)
		return status;
	handshake->key = second;
	begin(handshake, false);
	return step(handshake, flight, length, answer);
}

struct secret handshake_export(struct handshake *handshake)
{
	struct secret secret;

	require(SSL_export_keying_material(handshake->ssl, secret.bytes, sizeof(secret),
					   EXPORTER_LABEL, strlen(EXPORTER_LABEL), NULL, 0,
					   0) == 1);
	return secret;
}
