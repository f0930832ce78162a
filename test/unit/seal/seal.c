#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "seal/gcm.h"
#include "seal/handshake.h"
#include "seal/key_file.h"
#include "seal/replay.h"
#include "support/test.h"

#define DIGITS "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

static const struct secret key = {{1}};
static const struct secret other_key = {{2}};

static void back_ends_open_each_others_packets_at_every_length(void **state UNUSED)
{
	struct random random = random_seeded(1);
	uint8_t plain[1600], header[64], one[1600], other[1600], tags[2][AEAD_TAG_SIZE];
	void *fastest = GCM_FASTEST.expand(NULL, key.bytes);
	void *openssl = gcm_openssl.expand(NULL, key.bytes);

	random_fill(&random, plain, sizeof(plain));
	random_fill(&random, header, sizeof(header));
	for (size_t length = 0; length <= sizeof(plain); length++) {
		struct gcm_job job = {{0}, header, length % sizeof(header), plain, one, length};

		random_fill(&random, job.iv, sizeof(job.iv));
		GCM_FASTEST.seal(fastest, &job, tags[0]);
		job.out = other;
		gcm_openssl.seal(openssl, &job, tags[1]);
		assert_memory_equal(one, other, length);
		assert_memory_equal(tags[0], tags[1], AEAD_TAG_SIZE);

		job.in = one;
		assert_true(gcm_openssl.open(openssl, &job, tags[0]));
		assert_memory_equal(other, plain, length);
		memset(other, 0, length);
		assert_true(GCM_FASTEST.open(fastest, &job, tags[1]));
		assert_memory_equal(other, plain, length);
		tags[0][length % AEAD_TAG_SIZE] ^= 1;
		assert_false(gcm_openssl.open(openssl, &job, tags[0]));
		assert_false(GCM_FASTEST.open(fastest, &job, tags[0]));
	}
	GCM_FASTEST.release(fastest);
	gcm_openssl.release(openssl);
}

static void only_the_same_key_nonce_and_bytes_open(void **state UNUSED)
{
	struct aead *aead = aead_new(&key, "a", 0);
	struct aead *others[] = {aead_new(&other_key, "a", 0), aead_new(&key, "b", 0),
				 aead_new(&key, "a", 1)};
	uint8_t sealed[5 + AEAD_TAG_SIZE] = "text", plain[5];

	aead_seal(aead, 7, "head", 4, sealed, 5, sealed);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		assert_false(aead_open(others[i], 7, "head", 4, sealed, 5, plain));
		aead_free(others[i]);
	}
	for (size_t i = 0; i < sizeof(sealed); i++) {
		sealed[i] ^= 1;
		assert_false(aead_open(aead, 7, "head", 4, sealed, 5, plain));
		sealed[i] ^= 1;
	}
	assert_false(aead_open(aead, 8, "head", 4, sealed, 5, plain));
	assert_false(aead_open(aead, 7, "heap", 4, sealed, 5, plain));
	assert_true(aead_open(aead, 7, "head", 4, sealed, 5, plain));
	assert_string_equal((char *)plain, "text");
	aead_free(aead);
}

static void every_byte_of_a_salt_names_the_subkey(void **state UNUSED)
{
	struct aead *sender = aead_new(&key, "a", 0);
	struct aead *receiver = aead_new(&key, "a", 0);
	uint8_t salt[AEAD_SALT_SIZE] = {0}, sealed[5 + AEAD_TAG_SIZE], plain[5];

	aead_salt(sender, salt);
	aead_seal(sender, 0, NULL, 0, "text", 5, sealed);
	for (size_t i = 0; i < sizeof(salt); i++) {
		salt[i] = 1;
		aead_salt(receiver, salt);
		assert_false(aead_open(receiver, 0, NULL, 0, sealed, 5, plain));
		salt[i] = 0;
	}
	aead_salt(receiver, salt);
	assert_true(aead_open(receiver, 0, NULL, 0, sealed, 5, plain));
	aead_free(sender);
	aead_free(receiver);
}

static void a_replay_window_matches_a_full_record(void **state UNUSED)
{
	const uint64_t limit = 1000000;
	struct random random = random_seeded(2);
	struct replay_window window = {0};
	bool *seen = NEW_ARRAY(bool, limit);

	while (window.next < limit - 4 * (uint64_t)REPLAY_WINDOW) {
		uint64_t reach = random_below(&random, 500) == 0 ? 3 * REPLAY_WINDOW : 100;
		uint64_t back = random_below(&random, REPLAY_WINDOW + 200);
		uint64_t nonce = window.next + random_below(&random, reach);

		if (random_below(&random, 4) != 0)
			nonce -= MIN(nonce, back);
		assert_int_equal(replay_seen(&window, nonce),
				 seen[nonce] || nonce + REPLAY_WINDOW < window.next);
		replay_record(&window, nonce);
		seen[nonce] = true;
	}
	free(seen);
}

static bool load_text(const char *text, mode_t mode, struct secret *loaded, struct error *error)
{
	char path[] = "/tmp/weft-key-XXXXXX";
	int fd = mkstemp(path);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	assert_int_equal(fchmod(fd, mode), 0);
	close(fd);

	bool done = key_file_load(path, loaded, error);

	unlink(path);
	return done;
}

static void a_key_survives_editors(void **state UNUSED)
{
	static const char *const texts[] = {
		"weft-key-1 " DIGITS "\n",
		"weft-key-1 " DIGITS,
		"\xef\xbb\xbfweft-key-1 " DIGITS "\r\n",
		"\n  WEFT-KEY-1\r\n\t" DIGITS " \n\n",
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct secret loaded = {0};

		assert_true(load_text(texts[i], 0400, &loaded, &error));
		for (size_t j = 0; j < sizeof(loaded); j++)
			assert_int_equal(loaded.bytes[j], j);
	}
}

static void a_bad_key_is_refused_with_its_cause(void **state UNUSED)
{
	static const struct {
		const char *text;
		mode_t mode;
		const char *cause;
	} cases[] = {
		{"", 0600, "not a weft key"},
		{DIGITS, 0600, "not a weft key"},
		{"weft-key-2 " DIGITS, 0600, "another version"},
		{"weft-key-1", 0600, "damaged"},
		{"weft-key-1 0" DIGITS, 0600, "damaged"},
		{"weft-key-1 " DIGITS " more", 0600, "damaged"},
		{"weft-key-1 " DIGITS, 0640, "chmod 600"},
	};
	struct secret loaded;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(load_text(cases[i].text, cases[i].mode, &loaded, &error));
		assert_non_null(strstr(error.text, cases[i].cause));
	}
}

static void a_new_key_loads_and_is_never_overwritten(void **state UNUSED)
{
	char folder[] = "/tmp/weft-key-XXXXXX";
	char *path = string_format("%s/key", mkdtemp(folder));
	struct secret first, second;
	struct error error;

	assert_true(key_file_create(path, &error));
	assert_true(key_file_load(path, &first, &error));
	assert_false(key_file_create(path, &error));
	assert_true(key_file_load(path, &second, &error));
	assert_true(secret_equal(&first, &second));
	unlink(path);
	assert_true(key_file_create(path, &error));
	assert_true(key_file_load(path, &second, &error));
	assert_false(secret_equal(&first, &second));
	unlink(path);
	rmdir(folder);
	free(path);
}

/* Returns whether both ends finished, in which case they agree on `secret`. */
static bool shake(const struct secret *responder_key, uint64_t seed, struct secret *secret)
{
	struct random random = random_seeded(seed);
	struct handshake *ends[] = {handshake_new(&key, &random, true),
				    handshake_new(responder_key, &random, false)};
	enum handshake_status status = HANDSHAKE_CONTINUES;
	struct writer flight = {0};

	for (size_t step = 0; step < 4 && status != HANDSHAKE_FAILED; step++) {
		struct writer answer = {0};

		status = handshake_step(ends[step % 2], flight.data, flight.length, &answer);
		assert_in_range(answer.length, 0, 300);
		free(flight.data);
		flight = answer;
	}
	if (status == HANDSHAKE_DONE) {
		struct secret theirs = handshake_export(ends[1]);

		*secret = handshake_export(ends[0]);
		assert_true(secret_equal(secret, &theirs));
	}
	free(flight.data);
	handshake_free(ends[0]);
	handshake_free(ends[1]);
	return status == HANDSHAKE_DONE;
}

static void a_handshake_needs_the_key_and_follows_the_seed(void **state UNUSED)
{
	struct secret first, again, other;

	assert_true(shake(&key, 1, &first));
	assert_true(shake(&key, 2, &other));
	assert_false(shake(&other_key, 1, &again));
	assert_true(shake(&key, 1, &again));
	assert_true(secret_equal(&first, &again));
	assert_false(secret_equal(&first, &other));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(back_ends_open_each_others_packets_at_every_length),
		cmocka_unit_test(only_the_same_key_nonce_and_bytes_open),
		cmocka_unit_test(every_byte_of_a_salt_names_the_subkey),
		cmocka_unit_test(a_replay_window_matches_a_full_record),
		cmocka_unit_test(a_key_survives_editors),
		cmocka_unit_test(a_bad_key_is_refused_with_its_cause),
		cmocka_unit_test(a_new_key_loads_and_is_never_overwritten),
		cmocka_unit_test(a_handshake_needs_the_key_and_follows_the_seed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
