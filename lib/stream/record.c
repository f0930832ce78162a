#include "stream/record.h"

#include <rte_branch_prediction.h>

#include "stream/offer.h"

#define TRANSIENT_NONCES (UINT64_C(1) << 63)

void records_init(struct records *records, const struct secret *secret, bool initiator)
{
	*records = (struct records){
		.secret = *secret,
		.initiator = initiator,
		.epoch_records = AEAD_KEY_LIMIT_BYTES / RECORD_CONTENT_MAX,
	};
}

void records_release(struct records *records)
{
	aead_free(records->sealing.aead);
	for (size_t i = 0; i < ARRAY_SIZE(records->opening); i++)
		aead_free(records->opening[i].aead);
	range_set_release(&records->ahead);
	secret_wipe(&records->secret);
}

static struct aead *key_for(const struct records *records, struct epoch_key *key, uint64_t epoch,
			    bool from_initiator)
{
	if (unlikely(key->aead == NULL || key->epoch != epoch)) {
		aead_free(key->aead);
		key->aead = aead_new(&records->secret,
				     from_initiator ? "weft initiator" : "weft responder", epoch);
		key->epoch = epoch;
	}
	return key->aead;
}

size_t record_seal(struct records *records, enum record_kind kind, uint8_t *ulpdu,
		   size_t clear_length, const uint8_t *plain, size_t length)
{
	size_t header_length = sizeof(struct record_header) + clear_length;
	uint64_t epoch = records->sealing.epoch;

	if (unlikely(records->sealed_in_epoch >= records->epoch_records)) {
		records->sealed_in_epoch = 0;
		epoch++;
	}

	uint64_t nonce = kind == RECORD_RELIABLE ? records->next_number++
						 : TRANSIENT_NONCES | records->sealed_in_epoch;

	records->sealed_in_epoch++;
	*(struct record_header *)ulpdu = (struct record_header){
		.version = STREAM_VERSION,
		.kind = kind,
		.epoch = (uint8_t)epoch,
		.clear_length = clear_length,
		.number = rte_cpu_to_be_32((uint32_t)nonce),
	};
	aead_seal(key_for(records, &records->sealing, epoch, records->initiator), nonce, ulpdu,
		  header_length, plain, length, ulpdu + header_length);
	return header_length + length + AEAD_TAG_SIZE;
}

static bool is_first_arrival(struct records *records, uint64_t number)
{
	struct range_set *ahead = &records->ahead;

	if (number < records->received)
		return false;
	if (number > records->received) {
		if (range_set_covers(ahead, number, number + 1))
			return false;
		range_set_add(ahead, number, number + 1);
		return true;
	}
	records->received++;
	if (ahead->count > 0 && ahead->ranges[0].start == records->received) {
		records->received = ahead->ranges[0].end;
		range_set_remove(ahead, 0, records->received);
	}
	return true;
}

enum record_result record_open(struct records *records, const uint8_t *ulpdu, size_t length,
			       uint8_t content[RECORD_CONTENT_MAX], struct reader *chunks)
{
	const struct record_header *header = (const void *)ulpdu;

	if (unlikely(length < RECORD_OVERHEAD || length > RECORD_OVERHEAD + RECORD_CONTENT_MAX ||
		     header->version != STREAM_VERSION || header->kind > RECORD_TRANSIENT ||
		     header->clear_length > length - RECORD_OVERHEAD))
		return RECORD_FORGED;

	/* Each is the value nearest to the last that has the same low bits. */
	uint32_t low = rte_be_to_cpu_32(header->number);
	uint64_t number = records->received + (int32_t)(low - (uint32_t)records->received);
	uint64_t epoch = records->newest_epoch + (int8_t)(header->epoch - records->newest_epoch);
	size_t clear = header->clear_length;
	size_t header_length = sizeof(*header) + clear;

	if (unlikely(!aead_open(
		    key_for(records, &records->opening[epoch % 2], epoch, !records->initiator),
		    header->kind == RECORD_RELIABLE ? number : TRANSIENT_NONCES | low, ulpdu,
		    header_length, ulpdu + header_length, length - RECORD_OVERHEAD - clear,
		    content + clear)))
		return RECORD_FORGED;
	memcpy(content, header + 1, clear);
	*chunks = reader_of(content, length - RECORD_OVERHEAD);
	records->newest_epoch = MAX(records->newest_epoch, epoch);
	if (header->kind == RECORD_TRANSIENT)
		return RECORD_UNNUMBERED;
	return is_first_arrival(records, number) ? RECORD_NEW : RECORD_DUPLICATE;
}

bool chunk_next(struct reader *chunks, struct chunk *chunk)
{
	const struct chunk_header *header = (const void *)chunks->data;

	if (chunks->left == 0 || header->type == CHUNK_PADDING)
		return false;
	if (unlikely(chunks->left < sizeof(*header) || header->type >= CHUNK_TYPES ||
		     rte_be_to_cpu_16(header->length) > chunks->left - sizeof(*header))) {
		chunks->failed = true;
		return false;
	}
	*chunk = (struct chunk){
		.type = header->type,
		.stream = rte_be_to_cpu_32(header->stream),
		.sequence = rte_be_to_cpu_32(header->sequence),
		.body = reader_of(header + 1, rte_be_to_cpu_16(header->length)),
	};
	chunks->data += sizeof(*header) + chunk->body.left;
	chunks->left -= sizeof(*header) + chunk->body.left;
	return true;
}
