#include "fabric/record.h"

#include <endian.h>
#include <string.h>

#define GREETING_SIZE offsetof(struct greeting, data)

static const struct greeting ours = {.magic = "fabric", .version = PROTOCOL_VERSION};

size_t greeting_write(struct greeting *greeting, const void *data, size_t length)
{
	length = MIN(length, sizeof(greeting->data));
	*greeting = ours;
	if (length > 0)
		memcpy(greeting->data, data, length);
	return GREETING_SIZE + length;
}

const void *greeting_read(const struct weft_stream *stream, size_t *length)
{
	size_t whole;
	const uint8_t *bytes = weft_private_data(stream, &whole);

	*length = 0;
	if (whole < GREETING_SIZE || memcmp(bytes, &ours, GREETING_SIZE) != 0)
		return NULL;
	*length = whole - GREETING_SIZE;
	return bytes + GREETING_SIZE;
}

void record_write(const struct record *record, uint8_t *bytes)
{
	*(struct record_header *)bytes = (struct record_header){
		.type = record->type,
		.flags = record->flags,
		.length = htobe32(record->length),
		.remaining = htobe64(record->remaining),
		.key = htobe64(record->key),
		.address = htobe64(record->address),
		.data = htobe64(record->data),
	};
}

bool record_read(struct record *record, const uint8_t *bytes, size_t length)
{
	const struct record_header *header = (const struct record_header *)bytes;

	if (length < sizeof(*header))
		return false;
	*record = (struct record){
		.type = header->type,
		.flags = header->flags,
		.length = be32toh(header->length),
		.remaining = be64toh(header->remaining),
		.key = be64toh(header->key),
		.address = be64toh(header->address),
		.data = be64toh(header->data),
		.payload = bytes + sizeof(*header),
	};
	return record->length <= length - sizeof(*header) && record->length <= record->remaining;
}
