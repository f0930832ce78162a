/*
 * Big-endian encoding of messages whose length varies. A reader that runs past its end yields
 * zeros and remembers it, so a decoder reads all its fields and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ready for use when zeroed. free() its data. */
struct writer {
	uint8_t *data;
	size_t length;
	size_t capacity;
};

struct reader {
	const uint8_t *data;
	size_t left;
	bool failed;
};

void write_u8(struct writer *writer, uint8_t value);
void write_u16(struct writer *writer, uint16_t value);
void write_u32(struct writer *writer, uint32_t value);
void write_u64(struct writer *writer, uint64_t value);
void write_bytes(struct writer *writer, const void *bytes, size_t length);
/* A 16-bit length, then the characters. */
void write_string(struct writer *writer, const char *text);

static inline struct reader reader_of(const void *data, size_t length)
{
	return (struct reader){.data = data, .left = length};
}

uint8_t read_u8(struct reader *reader);
uint16_t read_u16(struct reader *reader);
uint32_t read_u32(struct reader *reader);
uint64_t read_u64(struct reader *reader);
/* Points into the message, or is NULL past its end. */
const uint8_t *read_span(struct reader *reader, size_t length);
void read_bytes(struct reader *reader, void *bytes, size_t length);
/* Fails on a string that holds a NUL or doesn't fit. */
void read_string(struct reader *reader, char *text, size_t size);

/* Whether the message was exactly as long as what was read. */
static inline bool reader_done(const struct reader *reader)
{
	return !reader->failed && reader->left == 0;
}
