#include "base/bytes.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

#include "base/memory.h"

void write_bytes(struct writer *writer, const void *bytes, size_t length)
{
	if (length == 0)
		return;
	RESERVE(writer->data, writer->capacity, writer->length + length);
	memcpy(writer->data + writer->length, bytes, length);
	writer->length += length;
}

static void write_integer(struct writer *writer, uint64_t value, size_t size)
{
	uint64_t big = htobe64(value);

	write_bytes(writer, (uint8_t *)&big + sizeof(big) - size, size);
}

void write_u8(struct writer *writer, uint8_t value)
{
	write_integer(writer, value, sizeof(value));
}

void write_u16(struct writer *writer, uint16_t value)
{
	write_integer(writer, value, sizeof(value));
}

void write_u32(struct writer *writer, uint32_t value)
{
	write_integer(writer, value, sizeof(value));
}

void write_u64(struct writer *writer, uint64_t value)
{
	write_integer(writer, value, sizeof(value));
}

void write_string(struct writer *writer, const char *text)
{
	size_t length = strlen(text);

	assert(length <= UINT16_MAX);
	write_u16(writer, (uint16_t)length);
	write_bytes(writer, text, length);
}

const uint8_t *read_span(struct reader *reader, size_t length)
{
	const uint8_t *span = reader->data;

	if (reader->failed || length > reader->left) {
		reader->failed = true;
		return NULL;
	}
	reader->data += length;
	reader->left -= length;
	return span;
}

void read_bytes(struct reader *reader, void *bytes, size_t length)
{
	const uint8_t *span = read_span(reader, length);

	if (span != NULL)
		memcpy(bytes, span, length);
	else
		memset(bytes, 0, length);
}

static uint64_t read_integer(struct reader *reader, size_t size)
{
	uint64_t big = 0;

	read_bytes(reader, (uint8_t *)&big + sizeof(big) - size, size);
	return be64toh(big);
}

uint8_t read_u8(struct reader *reader)
{
	return (uint8_t)read_integer(reader, sizeof(uint8_t));
}

uint16_t read_u16(struct reader *reader)
{
	return (uint16_t)read_integer(reader, sizeof(uint16_t));
}

uint32_t read_u32(struct reader *reader)
{
	return (uint32_t)read_integer(reader, sizeof(uint32_t));
}

uint64_t read_u64(struct reader *reader)
{
	return read_integer(reader, sizeof(uint64_t));
}

void read_string(struct reader *reader, char *text, size_t size)
{
	size_t length = read_u16(reader);

	if (length >= size) {
		reader->failed = true;
		length = 0;
	}
	read_bytes(reader, text, length);
	text[length] = '\0';
	if (strlen(text) != length)
		reader->failed = true;
}
