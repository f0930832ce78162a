#include "control/message.h"

#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct message message_of_text(enum message_kind kind, const char *text)
{
	return (struct message){
		.kind = kind, .data = (const uint8_t *)text, .length = strlen(text)};
}

void message_close_descriptor(const struct message *message)
{
	if (message->has_descriptor)
		close(message->descriptor);
}

void message_queue_add(struct message_queue *queue, const struct message *message)
{
	struct queued_message *queued = memory_raw(sizeof(*queued) + message->length);

	if (message->length > 0)
		memcpy(queued + 1, message->data, message->length);
	queued->message = *message;
	queued->message.data = (const uint8_t *)(queued + 1);
	STAILQ_INSERT_TAIL(queue, queued, link);
}

struct queued_message *message_queue_take(struct message_queue *queue)
{
	struct queued_message *queued = STAILQ_FIRST(queue);

	if (queued != NULL)
		STAILQ_REMOVE_HEAD(queue, link);
	return queued;
}

void message_queue_discard(struct message_queue *queue)
{
	struct queued_message *queued;

	while ((queued = message_queue_take(queue)) != NULL) {
		message_close_descriptor(&queued->message);
		free(queued);
	}
}
