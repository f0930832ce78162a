#include "store/agent_call.h"

#include <sys/socket.h>

#include "base/memory.h"

#define GONE "the weft command has gone"

/* So that the agent finds the next write waiting, and neither end sleeps for the other. */
#define WRITES_AHEAD 2
#define SOCKET_BYTES (1 << 20)

struct relay {
	struct receiver receiver;
	int agent;
	struct parcel_size size;
	bool begun;
	unsigned int unanswered; /* questions */
	struct letter reply;
};

static bool ask(int agent, enum letter_kind kind, const void *body, size_t length,
		struct error *error)
{
	return letter_send(agent, kind, body, length, NULL, 0) || error_set(error, GONE);
}

static bool hear(int agent, struct letter *reply, struct error *error)
{
	if (!letter_receive(agent, reply))
		return error_set(error, GONE);
	if (reply->kind == LETTER_DONE)
		return true;
	if (reply->body.length == 0 || reply->body.data[0] == '\0')
		return error_set(error, "the weft command failed, and gave no cause");
	return error_set(error, "%.*s", (int)reply->body.length, (const char *)reply->body.data);
}

static bool call(int agent, enum letter_kind kind, const void *body, size_t length,
		 struct letter *reply, struct error *error)
{
	return ask(agent, kind, body, length, error) && hear(agent, reply, error);
}

static bool decode_stamped(struct manifest *manifest, const struct writer *body,
			   struct error *error)
{
	struct reader reader = reader_of(body->data, body->length);

	if (!manifest_decode(manifest, &reader, error))
		return false;
	for (uint32_t i = 0; i < manifest->count; i++)
		if (manifest->entries[i].kind == ENTRY_FILE)
			read_bytes(&reader, &manifest->entries[i].stamp, sizeof(struct stamp));
	return reader_done(&reader) || error_set(error, "the list of files is malformed");
}

bool agent_describe(int agent, struct manifest *manifest, struct error *error)
{
	struct letter reply = {0};
	bool ok = call(agent, LETTER_DESCRIBE, NULL, 0, &reply, error) &&
		  decode_stamped(manifest, &reply.body, error);

	letter_close_fds(&reply);
	free(reply.body.data);
	return ok;
}

bool agent_lend(int agent, const uint32_t *entries, size_t count, int *fds, struct error *error)
{
	struct letter reply = {0};
	bool ok = call(agent, LETTER_LEND, entries, count * sizeof(*entries), &reply, error) &&
		  (reply.fd_count == count ||
		   error_set(error, "the node has too many open files: raise its limit"));

	if (ok)
		memcpy(fds, reply.fds, count * sizeof(*fds));
	else
		letter_close_fds(&reply);
	free(reply.body.data);
	return ok;
}

static bool relay_ask(struct relay *relay, enum letter_kind kind, const void *body, size_t length,
		      struct error *error)
{
	relay->unanswered++;
	return ask(relay->agent, kind, body, length, error);
}

/* Takes replies until only `left` are still to come, or one is a failure. */
static bool relay_hear(struct relay *relay, unsigned int left, struct error *error)
{
	bool ok = true;

	for (; ok && relay->unanswered > left; relay->unanswered--) {
		ok = hear(relay->agent, &relay->reply, error);
		letter_close_fds(&relay->reply);
	}
	return ok;
}

static bool relay_write(struct receiver *receiver, const uint8_t *data, size_t length,
			struct error *error)
{
	struct relay *relay = CONTAINER_OF(receiver, struct relay, receiver);

	relay->begun = relay->begun ||
		       relay_ask(relay, LETTER_BEGIN, &relay->size, sizeof(relay->size), error);
	return relay->begun && relay_ask(relay, LETTER_WRITE, data, length, error) &&
	       relay_hear(relay, WRITES_AHEAD, error);
}

static bool relay_finish(struct receiver *receiver, struct writer *answer, struct error *error)
{
	struct relay *relay = CONTAINER_OF(receiver, struct relay, receiver);

	if (!relay_ask(relay, LETTER_FINISH, NULL, 0, error) || !relay_hear(relay, 0, error))
		return false;
	write_bytes(answer, relay->reply.body.data, relay->reply.body.length);
	return true;
}

static void relay_free(struct receiver *receiver)
{
	struct relay *relay = CONTAINER_OF(receiver, struct relay, receiver);
	struct error unused;

	/* The next round must not take these for its own. */
	while (relay->unanswered > 0)
		relay_hear(relay, 0, &unused);
	free(relay->reply.body.data);
	free(relay);
}

struct receiver *agent_receiver(int agent, struct parcel_size size)
{
	struct relay *relay = NEW(struct relay);

	relay->receiver =
		(struct receiver){.write = relay_write, .finish = relay_finish, .free = relay_free};
	setsockopt(agent, SOL_SOCKET, SO_SNDBUF, &(int){SOCKET_BYTES}, sizeof(int));
	relay->agent = agent;
	relay->size = size;
	return &relay->receiver;
}
