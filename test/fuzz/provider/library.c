/*
 * Stands in for libweft under the provider, whose calls the dynamic linker brings here. It joins
 * the two streams that an attachment connects to each other, by way of the meddler.
 */
#include <errno.h>
#include <string.h>

#include <sanitizer/asan_interface.h>

#include "base/memory.h"
#include "fuzz/harness/meddler.h"
#include "library/weft.h"

#define NODE "n1"

/* A message, a buffer for one, or one that has been sent. */
struct item {
	STAILQ_ENTRY(item) link;
	void *data;
	size_t length;
	void *context;
};
STAILQ_HEAD(items, item);

struct weft_stream {
	struct weft *weft;
	void *context;
	bool connected;
	bool closed;
	struct item greeting;
	struct items arrived;
	struct items buffers;
	struct items sent;
};

struct weft {
	struct weft_stream streams[2];
	size_t stream_count;
	struct items allocations;
	struct item fence; /* behind the message in hand, so that ASan sees a read past it */
};

static void append(struct items *items, struct item item)
{
	struct item *copy = memory_copy(&item, sizeof(item));

	STAILQ_INSERT_TAIL(items, copy, link);
}

static struct item take(struct items *items)
{
	struct item *first = STAILQ_FIRST(items);
	struct item item = *first;

	STAILQ_REMOVE_HEAD(items, link);
	free(first);
	return item;
}

static void clear(struct items *items, bool owns_data)
{
	while (!STAILQ_EMPTY(items)) {
		struct item item = take(items);

		if (owns_data)
			free(item.data);
	}
}

static void move_fence(struct weft *weft, void *data, size_t length)
{
	ASAN_UNPOISON_MEMORY_REGION(weft->fence.data, weft->fence.length);
	weft->fence = (struct item){.data = data, .length = length};
	ASAN_POISON_MEMORY_REGION(data, length);
}

static struct weft_stream *other_end(const struct weft_stream *stream)
{
	return &stream->weft->streams[stream == stream->weft->streams];
}

struct weft *weft_attach(const char *socket UNUSED, size_t memory UNUSED)
{
	struct weft *weft = NEW(struct weft);

	STAILQ_INIT(&weft->allocations);
	for (size_t i = 0; i < ARRAY_SIZE(weft->streams); i++) {
		weft->streams[i].weft = weft;
		STAILQ_INIT(&weft->streams[i].arrived);
		STAILQ_INIT(&weft->streams[i].buffers);
		STAILQ_INIT(&weft->streams[i].sent);
	}
	return weft;
}

void weft_detach(struct weft *weft)
{
	for (size_t i = 0; i < ARRAY_SIZE(weft->streams); i++) {
		free(weft->streams[i].greeting.data);
		clear(&weft->streams[i].arrived, true);
		clear(&weft->streams[i].buffers, false);
		clear(&weft->streams[i].sent, false);
	}
	clear(&weft->allocations, true);
	free(weft);
}

const char *weft_node_name(const struct weft *weft UNUSED)
{
	return NODE;
}

const char *weft_peer(const struct weft_stream *stream UNUSED)
{
	return NODE;
}

int weft_nodes(struct weft *weft UNUSED, char (*names)[WEFT_NAME_SIZE], size_t capacity)
{
	if (capacity > 0)
		memcpy(names[0], NODE, sizeof(NODE));
	return 1;
}

void *weft_alloc(struct weft *weft, size_t length)
{
	void *data = memory_raw(length);

	append(&weft->allocations, (struct item){.data = data});
	return data;
}

static void greet(void *to, const uint8_t *data, size_t length)
{
	struct item *greeting = &((struct weft_stream *)to)->greeting;

	free(greeting->data);
	greeting->length = MIN(length, WEFT_PRIVATE_MAX);
	greeting->data = memory_copy(data, greeting->length);
}

static void arrive(void *to, const uint8_t *data, size_t length)
{
	append(&((struct weft_stream *)to)->arrived,
	       (struct item){.data = memory_copy(data, length), .length = length});
}

static void pass(struct weft_stream *from, const void *data, size_t length, deliver_fn *deliver)
{
	if (!meddle(NULL, reader_of(data, length), deliver, other_end(from)))
		deliver(other_end(from), data, length);
}

struct weft_stream *weft_connect(struct weft *weft, const char *node UNUSED, uint16_t port UNUSED,
				 const void *private_data, size_t length, void *context)
{
	struct weft_stream *stream = &weft->streams[weft->stream_count++];

	stream->context = context;
	pass(stream, private_data, length, greet);
	return stream;
}

const void *weft_private_data(const struct weft_stream *stream, size_t *length)
{
	*length = stream->greeting.length;
	return stream->greeting.data;
}

void weft_close(struct weft_stream *stream)
{
	move_fence(stream->weft, NULL, 0);
	stream->closed = true;
}

int weft_send(struct weft_stream *stream, const void *buffer, size_t length,
	      unsigned int flags UNUSED, void *context)
{
	append(&stream->sent, (struct item){.context = context});
	pass(stream, buffer, length, arrive);
	return 0;
}

int weft_receive(struct weft_stream *stream, void *buffer, size_t length, void *context)
{
	append(&stream->buffers,
	       (struct item){.data = buffer, .length = length, .context = context});
	return 0;
}

static struct weft_completion receive(struct weft_stream *stream)
{
	struct item message = take(&stream->arrived);
	struct item buffer = take(&stream->buffers);
	size_t length = MIN(message.length, buffer.length);

	memcpy(buffer.data, message.data, length);
	free(message.data);
	move_fence(stream->weft, (uint8_t *)buffer.data + length, buffer.length - length);
	return (struct weft_completion){buffer.context, .length = length, .event = WEFT_RECEIVED,
					.status = length < message.length ? -EMSGSIZE : 0};
}

/* Its event is 0 if there is nothing to tell. */
static struct weft_completion next_completion(struct weft_stream *stream)
{
	if (!stream->connected) {
		stream->connected = true;
		return (struct weft_completion){stream->context, .event = WEFT_CONNECTED};
	}
	if (!STAILQ_EMPTY(&stream->sent))
		return (struct weft_completion){take(&stream->sent).context, .event = WEFT_SENT};
	if (!STAILQ_EMPTY(&stream->arrived))
		return receive(stream);
	return (struct weft_completion){stream->context, .status = -EPIPE,
					.event = other_end(stream)->closed ? WEFT_ENDED : 0};
}

int weft_poll(struct weft *weft, struct weft_completion *completion, size_t capacity UNUSED)
{
	move_fence(weft, NULL, 0);
	completion->event = 0;
	for (size_t i = 0; i < weft->stream_count && completion->event == 0; i++)
		if (!weft->streams[i].closed)
			*completion = next_completion(&weft->streams[i]);
	return completion->event != 0;
}
