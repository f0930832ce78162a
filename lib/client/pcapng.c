#include "client/pcapng.h"

#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"

#define BYTE_ORDER_MAGIC 0x1a2b3c4d
#define LINKTYPE_ETHERNET 1
#define NANOSECONDS 9 /* as a power of a tenth */
#define ALIGNMENT 4

enum block_type {
	BLOCK_INTERFACE = 1,
	BLOCK_PACKET = 6,
	BLOCK_SECTION = 0x0a0d0d0a,
};

enum option_code {
	OPTION_END = 0,
	PACKET_FLAGS = 2,
	INTERFACE_NAME = 2,
	INTERFACE_DESCRIPTION = 3,
	SECTION_APPLICATION = 4,
	INTERFACE_RESOLUTION = 9,
};

enum direction {
	DIRECTION_IN = 1,
	DIRECTION_OUT = 2,
};

/* All is in the writer's byte order, which the magic number tells. */
struct section_header {
	uint32_t magic;
	uint16_t major;
	uint16_t minor;
	int64_t length;
} PACKED;

struct interface_header {
	uint16_t link_type;
	uint16_t reserved;
	uint32_t snap_length;
} PACKED;

struct packet_header {
	uint32_t interface;
	uint32_t time_high;
	uint32_t time_low;
	uint32_t kept;
	uint32_t length;
} PACKED;

struct option_header {
	uint16_t code;
	uint16_t length;
} PACKED;

static void add_padded(struct writer *body, const void *bytes, size_t length)
{
	write_bytes(body, bytes, length);
	write_bytes(body, (const uint8_t[ALIGNMENT]){0}, roundup(length, ALIGNMENT) - length);
}

static void add_option(struct writer *body, enum option_code code, const void *value, size_t length)
{
	struct option_header header = {code, (uint16_t)MIN(length, UINT16_MAX)};

	write_bytes(body, &header, sizeof(header));
	add_padded(body, value, header.length);
}

/* Releases the body. */
static void write_block(FILE *out, enum block_type type, struct writer *body)
{
	uint32_t frame[2] = {type};

	add_option(body, OPTION_END, "", 0);
	frame[1] = (uint32_t)(sizeof(frame) + body->length + sizeof(frame[1]));
	fwrite(frame, sizeof(frame), 1, out);
	fwrite(body->data, body->length, 1, out);
	fwrite(&frame[1], sizeof(frame[1]), 1, out);
	free(body->data);
}

void pcapng_begin(FILE *out)
{
	static const char application[] = "weft " WEFT_VERSION;
	struct section_header header = {BYTE_ORDER_MAGIC, .major = 1, .length = -1};
	struct writer body = {0};

	write_bytes(&body, &header, sizeof(header));
	add_option(&body, SECTION_APPLICATION, application, strlen(application));
	write_block(out, BLOCK_SECTION, &body);
}

void pcapng_add_interface(FILE *out, const char *name, const char *description,
			  uint32_t snap_length)
{
	struct interface_header header = {LINKTYPE_ETHERNET, .snap_length = snap_length};
	struct writer body = {0};

	write_bytes(&body, &header, sizeof(header));
	add_option(&body, INTERFACE_NAME, name, strlen(name));
	add_option(&body, INTERFACE_DESCRIPTION, description, strlen(description));
	add_option(&body, INTERFACE_RESOLUTION, &(uint8_t){NANOSECONDS}, 1);
	write_block(out, BLOCK_INTERFACE, &body);
}

void pcapng_add_packet(FILE *out, const struct capture_record *record, const uint8_t *bytes)
{
	struct packet_header header = {record->port, (uint32_t)(record->time_ns >> 32),
				       (uint32_t)record->time_ns, record->kept, record->length};
	uint32_t flags = record->outgoing ? DIRECTION_OUT : DIRECTION_IN;
	struct writer body = {0};

	write_bytes(&body, &header, sizeof(header));
	add_padded(&body, bytes, record->kept);
	add_option(&body, PACKET_FLAGS, &flags, sizeof(flags));
	write_block(out, BLOCK_PACKET, &body);
}
