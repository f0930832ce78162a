#include "fuzz/harness/unseal.h"

#include <string.h>

#include <isa-l/crc.h>

#include "base/memory.h"
#include "fuzz/harness/target.h"
#include "seal/aead.h"
#include "seal/handshake.h"
#include "store/digest.h"

#define CONSTANT_CRC 0x5a5a5a5a

struct open_handshake {
	struct secret numbers; /* the initiator's half, then the responder's */
	bool initiator;
	unsigned int steps;
};

DECLARE_WRAP(aead_new);
DECLARE_WRAP(aead_free);
DECLARE_WRAP(aead_salt);
DECLARE_WRAP(aead_seal);
DECLARE_WRAP(aead_open);
DECLARE_WRAP(crc32_iscsi);
DECLARE_WRAP(handshake_new);
DECLARE_WRAP(handshake_accept_too);
DECLARE_WRAP(handshake_free);
DECLARE_WRAP(handshake_step);
DECLARE_WRAP(handshake_export);

bool unsealed;

struct aead *WRAPPED(aead_new)(const struct secret *secret, const char *label, uint64_t epoch)
{
	if (!unsealed)
		return REAL(aead_new)(secret, label, epoch);

	const struct digest parts[] = {digest_of(secret, sizeof(*secret)),
				       digest_of(label, strlen(label)),
				       digest_of(&epoch, sizeof(epoch))};
	struct digest tag = digest_of(parts, sizeof(parts));

	return memory_copy(&tag, sizeof(tag));
}

void WRAPPED(aead_free)(struct aead *aead)
{
	if (unsealed)
		free(aead);
	else
		REAL(aead_free)(aead);
}

/* A holder of the key can seal under any salt. */
void WRAPPED(aead_salt)(struct aead *aead, const uint8_t salt[AEAD_SALT_SIZE])
{
	if (!unsealed)
		REAL(aead_salt)(aead, salt);
}

void WRAPPED(aead_seal)(struct aead *aead, uint64_t nonce, const void *header, size_t header_length,
			const void *plain, size_t length, void *sealed)
{
	if (!unsealed) {
		REAL(aead_seal)(aead, nonce, header, header_length, plain, length, sealed);
		return;
	}
	if (length > 0)
		memmove(sealed, plain, length);
	memcpy((uint8_t *)sealed + length, aead, AEAD_TAG_SIZE);
}

bool WRAPPED(aead_open)(struct aead *aead, uint64_t nonce, const void *header, size_t header_length,
			const void *sealed, size_t length, void *plain)
{
	if (!unsealed)
		return REAL(aead_open)(aead, nonce, header, header_length, sealed, length, plain);

	/* Like GCM, it writes before it knows. */
	bool is_ours = memcmp((const uint8_t *)sealed + length, aead, AEAD_TAG_SIZE) == 0;

	if (length > 0)
		memmove(plain, sealed, length);
	return is_ours;
}

unsigned int WRAPPED(crc32_iscsi)(unsigned char *data, int length, unsigned int initial)
{
	return unsealed ? CONSTANT_CRC : REAL(crc32_iscsi)(data, length, initial);
}

struct handshake *WRAPPED(handshake_new)(const struct secret *key, struct random *random,
					 bool initiator)
{
	if (!unsealed)
		return REAL(handshake_new)(key, random, initiator);

	struct open_handshake *handshake = NEW(struct open_handshake);

	handshake->initiator = initiator;
	random_fill(random, &handshake->numbers, sizeof(handshake->numbers));
	return (struct handshake *)handshake;
}

void WRAPPED(handshake_accept_too)(struct handshake *handshake, const struct secret *second)
{
	if (!unsealed)
		REAL(handshake_accept_too)(handshake, second);
}

void WRAPPED(handshake_free)(struct handshake *handshake)
{
	if (unsealed)
		free(handshake);
	else
		REAL(handshake_free)(handshake);
}

/* Three flights, as in TLS. Each is its sender's half. */
enum handshake_status WRAPPED(handshake_step)(struct handshake *handshake, const void *flight,
					      size_t length, struct writer *answer)
{
	if (!unsealed)
		return REAL(handshake_step)(handshake, flight, length, answer);

	struct open_handshake *self = (struct open_handshake *)handshake;
	const size_t half = sizeof(self->numbers) / 2;
	bool first = self->steps++ == 0;

	if (!first || !self->initiator) {
		if (length != half)
			return HANDSHAKE_FAILED;
		memcpy(self->numbers.bytes + (self->initiator ? half : 0), flight, half);
	}
	if (first || self->initiator)
		write_bytes(answer, self->numbers.bytes + (self->initiator ? 0 : half), half);
	return first ? HANDSHAKE_CONTINUES : HANDSHAKE_DONE;
}

struct secret WRAPPED(handshake_export)(struct handshake *handshake)
{
	return unsealed ? ((struct open_handshake *)handshake)->numbers
			: REAL(handshake_export)(handshake);
}
