/*
 * Sends a text to the echo example on a node, and prints what comes back.
 *
 *	cc hello.c -o hello $(pkg-config --cflags --libs weft) && ./hello n2 'good morning'
 */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

#define PORT 7

static size_t await(struct weft *weft, enum weft_event event)
{
	struct weft_completion done;

	do {
		if (weft_wait(weft, &done, 1, -1) < 0)
			errx(1, "%s", weft_error());
		if (done.status != 0)
			errx(1, "%s", done.cause);
	} while (done.event != event);
	return done.length;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: hello NODE TEXT");

	struct weft *weft = weft_attach(NULL, 0);

	if (weft == NULL)
		errx(1, "%s", weft_error());

	size_t length = strlen(argv[2]);
	char *text = weft_alloc(weft, length);
	char *answer = weft_alloc(weft, length);
	struct weft_stream *stream = weft_connect(weft, argv[1], PORT, NULL, 0, NULL);

	if (text == NULL || answer == NULL || stream == NULL)
		errx(1, "%s", weft_error());
	memcpy(text, argv[2], length);
	await(weft, WEFT_CONNECTED);
	if (weft_receive(stream, answer, length, NULL) < 0 ||
	    weft_send(stream, text, length, WEFT_QUIET, NULL) < 0)
		errx(1, "%s", weft_error());
	length = await(weft, WEFT_RECEIVED);
	printf("%s says: %.*s\n", weft_peer(stream), (int)length, answer);
	weft_detach(weft);
	return 0;
}
