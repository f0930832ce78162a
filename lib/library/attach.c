/* What goes through the control socket: attaching, and the list of nodes. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "control/channel.h"
#include "control/request.h"
#include "control/socket_path.h"
#include "library/internal.h"

static _Thread_local struct error last_error;

const char *weft_error(void)
{
	return last_error.text;
}

int fail(int status, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(last_error.text, sizeof(last_error.text), format, arguments);
	va_end(arguments);
	errno = -status;
	return status;
}

/* Linking control/json.c instead would replace the allocator of the whole program's jansson. */
static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text != NULL ? text : "";
}

static json_t *read_result(struct channel *channel)
{
	struct message answer = {0};
	json_t *result = NULL;

	channel->receive(channel, &answer);
	if (answer.kind == MESSAGE_RESULT)
		result = json_loadb((const char *)answer.data, answer.length, 0, NULL);
	if (result == NULL)
		fail(-ECONNREFUSED, "%.*s", (int)answer.length, (const char *)answer.data);
	return result;
}

/* Runs a command of `weft`. Takes over the descriptor, unless that is -1. */
static json_t *ask(const char *path, const char *const *words, size_t count, int descriptor)
{
	const struct invocation invocation = {.words = (char **)words, .word_count = count};
	struct writer writer = {0};

	request_write(&writer, &invocation);

	const struct message request = {MESSAGE_REQUEST, writer.data, writer.length,
					descriptor >= 0, descriptor};
	struct channel *channel = channel_open_socket(path, &last_error);
	json_t *result = NULL;

	if (channel != NULL) {
		channel->send(channel, &request);
		result = read_result(channel);
	}

	int cause = errno;

	if (channel != NULL)
		channel->close(channel);
	else
		message_close_descriptor(&request);
	free(writer.data);
	errno = cause;
	return result;
}

/* Returns its descriptor, or -1. */
static int make_memory(struct weft *weft)
{
	size_t size = RING_BUFFERS_OFFSET + weft->buffer_bytes;
	int fd = memfd_create("libweft", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *memory = MAP_FAILED;

	if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		fail(-errno, "cannot make %zu bytes of shared memory: %s", size, strerror(errno));
		if (fd >= 0)
			close(fd);
		return -1;
	}
	madvise(memory, size, MADV_DONTFORK);
	weft->area = memory;
	weft->area->version = RING_VERSION;
	weft->buffers = (uint8_t *)memory + RING_BUFFERS_OFFSET;
	range_set_add(&weft->free_bytes, 0, weft->buffer_bytes);
	return fd;
}

/* The node gets one end of a pair of sockets, in which the memory waits already. */
static bool introduce(struct weft *weft)
{
	static const char *const words[] = {"attach"};
	struct message greeting = message_of_text(MESSAGE_REQUEST, program_invocation_short_name);
	int pair[2];

	greeting.has_descriptor = true;
	greeting.descriptor = make_memory(weft);
	if (greeting.descriptor < 0)
		return false;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
		fail(-errno, "cannot make a pair of sockets: %s", strerror(errno));
		message_close_descriptor(&greeting);
		return false;
	}
	connection_init(&weft->socket, pair[0]);
	connection_send(&weft->socket, &greeting);

	json_t *result = ask(weft->control_path, words, ARRAY_SIZE(words), pair[1]);

	if (result == NULL)
		return false;
	snprintf(weft->node, sizeof(weft->node), "%s", text_of(result, "node"));
	json_decref(result);
	return true;
}

struct weft *weft_attach(const char *socket, size_t memory)
{
	if (memory > WEFT_MEMORY_MAX) {
		fail(-EINVAL, "an attachment's memory is limited to 64 GiB");
		return NULL;
	}

	struct weft *weft = NEW(struct weft);

	connection_init(&weft->socket, -1);
	TAILQ_INIT(&weft->ready);
	weft->buffer_bytes = roundup(memory != 0 ? memory : WEFT_MEMORY_DEFAULT, CACHE_LINE_BYTES);
	weft->control_path = socket_path_find(socket, &last_error);
	if (weft->control_path != NULL && introduce(weft))
		return weft;

	int cause = errno;

	weft_detach(weft);
	errno = cause;
	return NULL;
}

void weft_detach(struct weft *weft)
{
	while (!LIST_EMPTY(&weft->listeners))
		weft_listener_close(LIST_FIRST(&weft->listeners));
	while (weft->used_handles.count > 0)
		handle_close(weft->handles[weft->used_handles.ranges[0].start]);
	range_set_release(&weft->used_handles);
	buffers_release(weft);
	connection_release(&weft->socket);
	if (weft->area != NULL)
		munmap(weft->area, RING_BUFFERS_OFFSET + weft->buffer_bytes);
	free(weft->control_path);
	free(weft);
}

const char *weft_node_name(const struct weft *weft)
{
	return weft->node;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

int weft_nodes(struct weft *weft, char (*names)[WEFT_NAME_SIZE], size_t capacity)
{
	static const char *const words[] = {"show", "nodes"};
	json_t *result = ask(weft->control_path, words, ARRAY_SIZE(words), -1);

	if (result == NULL)
		return -errno;

	const json_t *nodes = json_object_get(result, "nodes");
	const char **up = NEW_ARRAY(const char *, json_array_size(nodes));
	const json_t *node;
	size_t count = 0;
	size_t i;

	json_array_foreach(nodes, i, node)
		if (strcmp(text_of(node, "state"), "away") != 0)
			up[count++] = text_of(node, "name");
	qsort(up, count, sizeof(*up), compare_names);
	for (i = 0; i < MIN(count, capacity); i++)
		snprintf(names[i], WEFT_NAME_SIZE, "%s", up[i]);
	free(up);
	json_decref(result);
	return (int)count;
}
