#include "pair.h"

const char *sockets[2];
pid_t far_daemon;

struct weft *attach(unsigned int node)
{
	struct weft *weft = weft_attach(sockets[node], 0);

	if (weft == NULL)
		fail_msg("%s", weft_error());
	return weft;
}

struct weft_completion expect(struct weft *weft, enum weft_event event, int status)
{
	struct weft_completion done;

	assert_int_equal(weft_wait(weft, &done, 1, PATIENCE_MS), 1);
	if (done.event != event || done.status != status)
		fail_msg("event %d with status %d (%s), not %d with %d", done.event, done.status,
			 done.cause != NULL ? done.cause : "", event, status);
	return done;
}

void assert_says(const char *text, const char *part)
{
	if (strstr(text, part) == NULL)
		fail_msg("\"%s\" does not say \"%s\"", text, part);
}

uint8_t *filled(struct weft *weft, size_t length, unsigned int seed)
{
	uint8_t *buffer = weft_alloc(weft, length);

	assert_non_null(buffer);
	for (size_t i = 0; i < length; i++)
		buffer[i] = (uint8_t)((i + seed) * 2654435761U >> 13);
	return buffer;
}

struct weft_stream *dial(struct weft *weft, const struct pair *pair, const char *text)
{
	return weft_connect(weft, weft_node_name(pair->far), weft_listener_port(pair->listener),
			    text, strlen(text) + 1, NULL);
}

struct weft_stream *accept_next(struct weft *weft)
{
	struct weft_stream *stream = expect(weft, WEFT_REQUESTED, 0).stream;

	assert_int_equal(weft_accept(stream, "yes", 4, NULL), 0);
	return stream;
}

int pair_set_up(void **state)
{
	static struct pair pair;

	pair = (struct pair){attach(0), attach(1), NULL, NULL, NULL};
	pair.listener = weft_listen(pair.far, 0, NULL);
	pair.out = dial(pair.near, &pair, "may I?");
	pair.in = accept_next(pair.far);
	expect(pair.near, WEFT_CONNECTED, 0);
	*state = &pair;
	return 0;
}

int pair_tear_down(void **state)
{
	struct pair *pair = *state;

	weft_detach(pair->near);
	weft_detach(pair->far);
	return 0;
}

void pass_message(struct pair *pair, size_t length, size_t room)
{
	uint8_t *sent = filled(pair->near, length, length);
	uint8_t *received = filled(pair->far, room + 1, 0);
	uint8_t beyond = received[room];

	assert_int_equal(weft_receive(pair->in, received, room, received), 0);
	assert_int_equal(weft_send(pair->out, sent, length, 0, sent), 0);
	assert_ptr_equal(expect(pair->near, WEFT_SENT, 0).context, sent);

	struct weft_completion done =
		expect(pair->far, WEFT_RECEIVED, room < length ? -EMSGSIZE : 0);

	assert_ptr_equal(done.context, received);
	assert_ptr_equal(done.stream, pair->in);
	assert_int_equal(done.length, length);
	assert_int_equal(memcmp(received, sent, MIN(length, room)), 0);
	assert_int_equal(received[room], beyond);
	weft_free(pair->near, sent);
	weft_free(pair->far, received);
}
