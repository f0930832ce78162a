/* A program's streams. */
#include <stdio.h>

#include "base/text.h"
#include "library/internal.h"

static void watch_for_end(struct weft_stream *stream)
{
	stream->state = STREAM_READY;
	handle_watch(&stream->handle, (struct ring_submission){.kind = RING_WATCH}, WEFT_ENDED,
		     stream->handle.context);
}

void stream_read_note(struct weft_stream *stream)
{
	const struct ring_note *note = handle_note(&stream->handle);

	snprintf(stream->peer, sizeof(stream->peer), "%.*s", WEFT_NAME_SIZE - 1, note->peer);
	stream->private_length = MIN(note->private_length, WEFT_PRIVATE_MAX);
	memcpy(stream->private_data, note->private_data, stream->private_length);
}

static bool follow_up(struct handle *handle, struct weft_completion *completion)
{
	struct weft_stream *stream = CONTAINER_OF(handle, struct weft_stream, handle);

	completion->stream = stream;
	if (completion->event != WEFT_CONNECTED)
		return true;
	if (completion->status == 0 || completion->status == -ECONNREFUSED)
		stream_read_note(stream);
	if (completion->status == 0)
		watch_for_end(stream);
	return true;
}

struct weft_stream *stream_reserve(struct weft *weft, void *context)
{
	struct weft_stream *stream = handle_new(weft, sizeof(*stream), context);

	if (stream != NULL)
		stream->handle.follow_up = follow_up;
	return stream;
}

static int check_private(size_t length)
{
	return length > WEFT_PRIVATE_MAX
		       ? fail(-EINVAL, "private data is limited to %d bytes", WEFT_PRIVATE_MAX)
		       : 0;
}

static void write_private(const struct weft_stream *stream, const void *data, size_t length)
{
	struct ring_note *note = handle_note(&stream->handle);

	note->private_length = (uint32_t)length;
	if (length > 0)
		memcpy(note->private_data, data, length);
}

int check_node_name(const char *name)
{
	struct error error;

	return text_check_node_name(name, &error) ? 0 : fail(-EINVAL, "%s", error.text);
}

struct weft_stream *weft_connect(struct weft *weft, const char *node, uint16_t port,
				 const void *private_data, size_t length, void *context)
{
	if (check_node_name(node) != 0 || check_private(length) != 0)
		return NULL;

	struct weft_stream *stream = stream_reserve(weft, context);

	if (stream == NULL)
		return NULL;
	snprintf(stream->peer, sizeof(stream->peer), "%s", node);
	memcpy(handle_note(&stream->handle)->peer, stream->peer, sizeof(stream->peer));
	write_private(stream, private_data, length);
	handle_watch(&stream->handle, (struct ring_submission){.kind = RING_CONNECT, .key = port},
		     WEFT_CONNECTED, context);
	return stream;
}

static int prepare_answer(const struct weft_stream *stream, const void *private_data, size_t length)
{
	if (stream->state != STREAM_ASKING)
		return fail(-EINVAL, "this stream is not waiting for an answer");
	if (check_private(length) != 0)
		return -EINVAL;
	write_private(stream, private_data, length);
	return 0;
}

int weft_accept(struct weft_stream *stream, const void *private_data, size_t length, void *context)
{
	int status = prepare_answer(stream, private_data, length);

	if (status != 0)
		return status;
	/* If it fails, so does the watch. */
	handle_call(&stream->handle, (struct ring_submission){.kind = RING_ACCEPT}, NULL);
	stream->handle.context = context;
	watch_for_end(stream);
	return 0;
}

int weft_reject(struct weft_stream *stream, const void *private_data, size_t length)
{
	int status = prepare_answer(stream, private_data, length);

	if (status != 0)
		return status;
	handle_call(&stream->handle, (struct ring_submission){.kind = RING_REJECT}, NULL);
	weft_close(stream);
	return 0;
}

void weft_close(struct weft_stream *stream)
{
	handle_close(&stream->handle);
}

const char *weft_peer(const struct weft_stream *stream)
{
	return stream->peer;
}

const void *weft_private_data(const struct weft_stream *stream, size_t *length)
{
	*length = stream->private_length;
	return stream->private_data;
}

static int check_ready(const struct weft_stream *stream)
{
	int status = handle_check(&stream->handle);

	if (status != 0 || stream->state == STREAM_READY)
		return status;
	return fail(-EINPROGRESS, "the stream has not been accepted yet");
}

static int start(struct weft_stream *stream, struct ring_submission entry, const void *buffer,
		 enum weft_event event, void *context)
{
	int status = buffer_offset(stream->handle.weft, buffer, entry.length, &entry.offset);

	if (status == 0 && event != WEFT_RECEIVED)
		status = entry.length > WEFT_MESSAGE_MAX
				 ? fail(-EMSGSIZE, "a send, write or read is limited to 1 GiB")
				 : check_ready(stream);
	return status != 0 ? status : handle_start(&stream->handle, entry, event, context);
}

int weft_send(struct weft_stream *stream, const void *buffer, size_t length, unsigned int flags,
	      void *context)
{
	const struct ring_submission entry = {
		.kind = RING_SEND, .length = length, .quiet = flags & WEFT_QUIET};

	return start(stream, entry, buffer, WEFT_SENT, context);
}

int weft_receive(struct weft_stream *stream, void *buffer, size_t length, void *context)
{
	const struct ring_submission entry = {.kind = RING_RECEIVE, .length = length};

	return start(stream, entry, buffer, WEFT_RECEIVED, context);
}

int weft_write(struct weft_stream *stream, const void *buffer, size_t length, uint32_t key,
	       uint64_t offset, unsigned int flags, void *context)
{
	const struct ring_submission entry = {.kind = RING_WRITE,
					      .length = length,
					      .key = key,
					      .far_offset = offset,
					      .quiet = flags & WEFT_QUIET};

	return start(stream, entry, buffer, WEFT_WRITTEN, context);
}

int weft_read(struct weft_stream *stream, void *buffer, size_t length, uint32_t key,
	      uint64_t offset, void *context)
{
	const struct ring_submission entry = {
		.kind = RING_READ, .length = length, .key = key, .far_offset = offset};

	return start(stream, entry, buffer, WEFT_READ, context);
}

int weft_register(struct weft_stream *stream, void *buffer, size_t length, unsigned int rights,
		  uint32_t *key)
{
	struct ring_submission entry = {.kind = RING_REGISTER, .length = length, .key = rights};
	int status = buffer_offset(stream->handle.weft, buffer, length, &entry.offset);

	if (status == 0 && stream->state != STREAM_ASKING)
		status = check_ready(stream);
	return status != 0 ? status : handle_call(&stream->handle, entry, key);
}

int weft_deregister(struct weft_stream *stream, uint32_t key)
{
	return handle_call(&stream->handle,
			   (struct ring_submission){.kind = RING_DEREGISTER, .key = key}, NULL);
}
