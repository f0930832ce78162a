/* A channel to a node in the same thread. */
#include "base/memory.h"
#include "control/channel.h"
#include "control/interrupt.h"

struct local_channel {
	struct channel channel;
	struct carrier carrier;
	struct local_node node;
	struct call *call; /* NULL once it has ended */
	struct message_queue replies;
	struct queued_message *current;
};

static struct local_channel *local_channel_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct local_channel, channel);
}

static bool reply(struct carrier *carrier, const struct message *message)
{
	message_queue_add(&CONTAINER_OF(carrier, struct local_channel, carrier)->replies, message);
	return true;
}

static void ended(struct carrier *carrier)
{
	CONTAINER_OF(carrier, struct local_channel, carrier)->call = NULL;
}

static void send_message(struct channel *channel, const struct message *message)
{
	struct local_channel *self = local_channel_of(channel);

	if (self->call != NULL)
		call_receive(self->call, message);
	else
		message_close_descriptor(message);
}

static bool step(struct local_channel *self)
{
	return self->call != NULL && self->node.step(self->node.world);
}

static bool receive_message(struct channel *channel, struct message *message)
{
	struct local_channel *self = local_channel_of(channel);

	do {
		if (interrupt_take())
			return false;
	} while (STAILQ_EMPTY(&self->replies) && step(self));

	free(self->current);
	self->current = message_queue_take(&self->replies);
	*message = self->current != NULL ? self->current->message
					 : message_of_text(MESSAGE_FAILURE,
							   "the node ended before the command did");
	return true;
}

static void close_channel(struct channel *channel)
{
	struct local_channel *self = local_channel_of(channel);

	if (self->call != NULL)
		call_cancel(self->call, "the command has ended");
	while (step(self))
		continue;
	message_queue_discard(&self->replies);
	free(self->current);
	free(self);
}

struct channel *channel_open_local(const struct local_node *node)
{
	struct local_channel *self = NEW(struct local_channel);

	self->channel = (struct channel){send_message, receive_message, close_channel};
	self->carrier = (struct carrier){.send = reply, .ended = ended};
	self->node = *node;
	self->call = call_new(&self->carrier, node->start, node->context);
	STAILQ_INIT(&self->replies);
	return &self->channel;
}
