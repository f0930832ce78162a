#include "collective/message.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

#define VERDICT_TEXT_SIZE 768

struct writer group_message_begin(enum group_message type)
{
	struct writer writer = {0};

	write_u8(&writer, type);
	return writer;
}

void group_message_send(struct stream *stream, struct writer *writer)
{
	stream_send(stream, &(struct iovec){writer->data, writer->length}, 1);
	free(writer->data);
}

static char *printable(const char *text)
{
	char *escaped = text_escape(text);
	char *cut = string_format("%.*s", VERDICT_TEXT_SIZE - 1, escaped);

	free(escaped);
	return cut;
}

struct verdict verdict_make(const struct lineup *lineup, uint32_t rank, uint64_t round,
			    const char *format, ...)
{
	char text[VERDICT_TEXT_SIZE];
	size_t length = snprintf(text, sizeof(text), "rank %u on %s", rank,
				 lineup->nodes[lineup->site_of[rank]]);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + length, sizeof(text) - length, format, arguments);
	va_end(arguments);
	return (struct verdict){printable(text), rank, round};
}

void verdict_send(struct stream *stream, const struct verdict *verdict)
{
	struct writer writer = group_message_begin(GROUP_VERDICT);

	write_u64(&writer, verdict->round);
	write_u16(&writer, verdict->rank);
	write_string(&writer, verdict->text);
	group_message_send(stream, &writer);
}

bool verdict_decode(struct reader *reader, const struct lineup *lineup, struct verdict *verdict)
{
	char text[VERDICT_TEXT_SIZE];

	verdict->round = read_u64(reader);
	verdict->rank = read_u16(reader);
	read_string(reader, text, sizeof(text));
	if (!reader_done(reader) || verdict->rank >= GROUP_MEMBERS_MAX)
		return false;
	/* A member that disagrees on who the members are may have a rank that the others lack. */
	if (verdict->rank >= lineup->size)
		verdict->rank = GROUP_NOBODY;
	verdict->text = printable(text);
	return true;
}

bool verdict_merge(struct verdict *verdict, struct verdict news)
{
	bool sooner = verdict->text == NULL || news.round < verdict->round;

	free(sooner ? verdict->text : news.text);
	if (sooner)
		*verdict = news;
	return sooner;
}
