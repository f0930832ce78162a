/*
 * Sends back every message that comes to port 7, on any number of streams.
 *
 *	cc echo.c -o echo $(pkg-config --cflags --libs weft) && ./echo
 */
#include <err.h>
#include <stdio.h>
#include <weft.h>

#define PORT 7
#define LONGEST 4096

/* Each stream has one buffer, which is the context of the stream and of its operations. */
static void serve(struct weft *weft, const struct weft_completion *done)
{
	void *buffer = done->context;

	if (done->event == WEFT_REQUESTED) {
		buffer = weft_alloc(weft, LONGEST);
		if (buffer == NULL) {
			weft_close(done->stream);
			return;
		}
		weft_accept(done->stream, NULL, 0, buffer);
		weft_receive(done->stream, buffer, LONGEST, buffer);
	} else if (done->status != 0) {
		printf("%s: %s\n", weft_peer(done->stream), done->cause);
		weft_close(done->stream);
		weft_free(weft, buffer);
	} else if (done->event == WEFT_RECEIVED) {
		weft_send(done->stream, buffer, done->length, 0, buffer);
	} else {
		weft_receive(done->stream, buffer, LONGEST, buffer);
	}
}

int main(void)
{
	struct weft *weft = weft_attach(NULL, 0);
	struct weft_completion done;

	if (weft == NULL || weft_listen(weft, PORT, NULL) == NULL)
		errx(1, "%s", weft_error());
	setlinebuf(stdout);
	printf("listening on %s\n", weft_node_name(weft));
	while (weft_wait(weft, &done, 1, -1) == 1)
		serve(weft, &done);
	warnx("%s", weft_error());
	weft_detach(weft);
	return 1;
}
