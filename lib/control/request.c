#include "control/request.h"

#include <string.h>

#include "base/memory.h"
#include "control/message.h"

void request_write(struct writer *writer, const struct invocation *invocation)
{
	write_u16(writer, CONTROL_VERSION);
	write_u32(writer, (uint32_t)invocation->word_count);
	for (size_t i = 0; i < invocation->word_count; i++)
		write_bytes(writer, invocation->words[i], strlen(invocation->words[i]) + 1);
}

bool request_read(struct reader *reader, struct invocation *invocation, struct error *error)
{
	unsigned int version = read_u16(reader);
	uint32_t wanted = read_u32(reader);
	const char **words = NULL;
	size_t capacity = 0;
	size_t count = 0;

	*invocation = (struct invocation){0};
	if (version != CONTROL_VERSION)
		return error_set(
			error,
			"weft speaks version %u of the control protocol, and this weftd (%s) "
			"version %d; use the weft that came with it, or restart it",
			version, WEFT_VERSION, CONTROL_VERSION);
	for (; count < wanted && !reader->failed; count++) {
		size_t length = strnlen((const char *)reader->data, reader->left);

		RESERVE(words, capacity, count + 1);
		words[count] = (const char *)read_span(reader, length + 1);
	}

	bool ok = reader->failed ? error_set(error, "the request is cut short")
				 : invocation_parse(invocation, words, count, error);

	free(words);
	return ok;
}
