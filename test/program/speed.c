/*
 * Measures libweft between two programs:
 *
 *	program_speed serve ping|send|write BYTES
 *	program_speed NODE  ping|send|write BYTES SECONDS
 *
 * The second prints the mean seconds of a round trip, or the messages that arrived per second.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

#include "base/macros.h"

#define PORT 9
#define BATCH 256
#define WINDOW_BYTES ((size_t)8 << 20)
#define WINDOW_MAX 512 /* messages */

struct run {
	struct weft *weft;
	struct weft_stream *stream;
	bool ping, write;
	size_t size;
	size_t depth;
	char *in, *out; /* each is reused by every message, as a benchmark of TCP would */
	uint32_t key;
	struct weft_completion batch[BATCH];
	int taken, count;
};

static void check(bool worked)
{
	if (!worked)
		errx(1, "%s", weft_error());
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static const struct weft_completion *next(struct run *run)
{
	while (run->taken == run->count) {
		run->taken = 0;
		run->count = weft_wait(run->weft, run->batch, BATCH, -1);
		check(run->count >= 0);
	}
	return &run->batch[run->taken++];
}

static const struct weft_completion *await(struct run *run, enum weft_event event)
{
	const struct weft_completion *done;

	do {
		done = next(run);
		if (done->status != 0)
			errx(1, "%s", done->cause);
	} while (done->event != event);
	return done;
}

static void receive(struct run *run)
{
	check(weft_receive(run->stream, run->in, run->size, NULL) == 0);
}

/* Answers each ping, and the empty message that ends a run. */
static void serve(struct run *run)
{
	size_t length;

	check(weft_listen(run->weft, PORT, NULL) != NULL);
	run->stream = await(run, WEFT_REQUESTED)->stream;
	check(weft_register(run->stream, run->in, run->size, WEFT_MAY_WRITE, &run->key) == 0);
	for (size_t i = 0; i < run->depth; i++)
		receive(run);
	check(weft_accept(run->stream, &run->key, sizeof(run->key), NULL) == 0);
	while ((length = await(run, WEFT_RECEIVED)->length) > 0) {
		receive(run);
		if (run->ping)
			check(weft_send(run->stream, run->out, length, WEFT_QUIET, NULL) == 0);
	}
	check(weft_send(run->stream, NULL, 0, 0, NULL) == 0);
	while (next(run)->status == 0)
		;
}

static void step(struct run *run, size_t count)
{
	if (run->ping) {
		receive(run);
		check(weft_send(run->stream, run->out, run->size, WEFT_QUIET, NULL) == 0);
		await(run, WEFT_RECEIVED);
		return;
	}
	if (count >= run->depth)
		await(run, run->write ? WEFT_WRITTEN : WEFT_SENT);
	check(0 == (run->write ? weft_write(run->stream, run->out, run->size, run->key, 0, 0, NULL)
			       : weft_send(run->stream, run->out, run->size, 0, NULL)));
}

static double measure(struct run *run, const char *node, double seconds)
{
	size_t length;
	size_t count = 0;

	run->stream = weft_connect(run->weft, node, PORT, NULL, 0, NULL);
	check(run->stream != NULL);
	await(run, WEFT_CONNECTED);
	memcpy(&run->key, weft_private_data(run->stream, &length), sizeof(run->key));

	double start = now();

	while (count % run->depth != 0 || now() - start < seconds)
		step(run, count++);
	receive(run);
	check(weft_send(run->stream, NULL, 0, 0, NULL) == 0);
	await(run, WEFT_RECEIVED);
	seconds = now() - start;
	return run->ping ? seconds / (double)count : (double)count / seconds;
}

int main(int argc, char **argv)
{
	static struct run run;

	if (argc < 4)
		errx(2, "the head of test/program/speed.c has the usage");
	run.ping = strcmp(argv[2], "ping") == 0;
	run.write = strcmp(argv[2], "write") == 0;
	run.size = MAX(strtoul(argv[3], NULL, 10), 1);
	run.depth = CLAMP(WINDOW_BYTES / run.size, 2, WINDOW_MAX);
	run.weft = weft_attach(NULL, 0);
	check(run.weft != NULL);
	run.in = weft_alloc(run.weft, run.size);
	run.out = weft_alloc(run.weft, run.size);
	check(run.in != NULL && run.out != NULL);
	if (argc == 4)
		serve(&run);
	else
		printf("%g\n", measure(&run, argv[1], strtod(argv[4], NULL)));
	weft_detach(run.weft);
	return 0;
}
