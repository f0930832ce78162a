/* The end that measures. Each of its streams is a probe. */
#include <string.h>

#include "base/memory.h"
#include "perf/wire.h"

#define BULK_SIZE ((size_t)64 << 10)
/* Writes or Reads under way, over all streams: all that a stream's credit can allow. */
#define WINDOW_BYTES ((size_t)16 << 20)
#define WINDOW_OPERATIONS 1024

enum probe_state {
	PROBE_OPENING,
	PROBE_READY,
	PROBE_RUNNING,
	PROBE_ENDING, /* the tally is awaited */
};

struct probe {
	struct perf *perf;
	struct stream *stream; /* NULL once it is gone */
	enum probe_state state;
	enum perf_mode mode;
	size_t size;
	uint32_t stag;
	uint64_t begun; /* messages */
	size_t pending; /* Writes, Reads or pings */
	uint64_t pinged_ns;
};

struct perf {
	struct loop *loop;
	struct perf_request request;
	struct timer time_up;
	struct timer report;
	uint8_t *buffer;
	size_t window; /* of each probe */
	uint64_t start_ns;
	size_t opening;
	size_t unfinished;
	size_t probe_count;
	struct probe probes[]; /* the bulk stream's is the last */
};

static void report(void *context)
{
	struct perf *perf = context;
	struct perf_request request = perf->request;

	timer_cancel(&perf->time_up);
	free(perf->buffer);
	free(perf);
	request.done(request.context);
}

void perf_cancel(struct perf *perf, const char *cause)
{
	if (timer_is_set(&perf->report))
		return;
	error_set(&perf->request.result->error, "%s", cause);
	for (size_t i = 0; i < perf->probe_count; i++)
		if (perf->probes[i].stream != NULL)
			stream_abort(perf->probes[i].stream, perf->request.result->error.text);
	timer_cancel(&perf->time_up);
	timer_set_now(&perf->report);
}

static void begin_one(struct probe *probe)
{
	struct perf *perf = probe->perf;

	probe->begun++;
	probe->pending++;
	if (probe->mode == PERF_WRITE) {
		stream_write(probe->stream, perf->buffer, probe->size, probe->stag, 0);
	} else if (probe->mode == PERF_READ) {
		stream_read(probe->stream, perf->buffer, probe->size, probe->stag, 0);
	} else {
		probe->pinged_ns = loop_now_ns(perf->loop);
		perf_send(probe->stream, perf->buffer, probe->size);
	}
}

/* Does all that the probe may do now. */
static void advance(void *context)
{
	struct probe *probe = context;
	struct perf *perf = probe->perf;

	if (probe->state != PROBE_RUNNING)
		return;
	if (!timer_is_set(&perf->time_up)) {
		if (probe->pending == 0) {
			probe->state = PROBE_ENDING;
			perf_send(probe->stream, "", 0);
		}
	} else if (probe->mode == PERF_SEND) {
		for (; stream_room(probe->stream) > 0; probe->begun++)
			perf_send(probe->stream, perf->buffer, probe->size);
	} else {
		while (probe->pending < perf->window)
			begin_one(probe);
	}
}

static void advance_all(void *context)
{
	struct perf *perf = context;

	for (size_t i = 0; i < perf->probe_count; i++) {
		if (perf->probes[i].state == PROBE_READY)
			perf->probes[i].state = PROBE_RUNNING;
		advance(&perf->probes[i]);
	}
}

static void take_ready(struct probe *probe, const struct perf_ready *ready)
{
	struct perf *perf = probe->perf;

	probe->stag = rte_be_to_cpu_32(ready->stag);
	probe->state = PROBE_READY;
	if (--perf->opening > 0)
		return;
	perf->start_ns = loop_now_ns(perf->loop);
	timer_set_after(&perf->time_up, perf->request.duration_ns);
	advance_all(perf);
}

static void completed(void *context)
{
	struct probe *probe = context;

	probe->pending--;
	advance(probe);
}

static void take_tally(struct probe *probe, const struct perf_tally *tally)
{
	struct perf *perf = probe->perf;
	struct perf_result *result = perf->request.result;
	uint64_t elapsed_ns = loop_now_ns(perf->loop) - perf->start_ns;
	bool sends = probe->mode == PERF_SEND || probe->mode == PERF_PING;

	if (rte_be_to_cpu_64(tally->sends) != (sends ? probe->begun : 0)) {
		perf_cancel(perf, "the peer received another number of messages than were sent");
		return;
	}
	if (probe == &perf->probes[perf->request.streams]) {
		result->bulk_bytes = probe->begun * probe->size;
		result->bulk_ns = elapsed_ns;
	} else {
		result->messages += probe->begun;
		result->elapsed_ns = elapsed_ns;
		result->longest_pause_ns =
			MAX(result->longest_pause_ns, rte_be_to_cpu_64(tally->longest_pause_ns));
	}
	stream_close(probe->stream);
	probe->stream = NULL;
	if (--perf->unfinished == 0)
		timer_set_now(&perf->report);
}

static void receive(void *context, const uint8_t *data, size_t length)
{
	struct probe *probe = context;
	struct perf *perf = probe->perf;

	if (probe->mode == PERF_PING && probe->pending > 0 && length == probe->size) {
		histogram_add(&perf->request.result->round_trips,
			      loop_now_ns(perf->loop) - probe->pinged_ns);
		completed(probe);
	} else if (probe->state == PROBE_OPENING && length == sizeof(struct perf_ready)) {
		take_ready(probe, (const struct perf_ready *)data);
	} else if (probe->state == PROBE_ENDING && length == sizeof(struct perf_tally)) {
		take_tally(probe, (const struct perf_tally *)data);
	} else {
		perf_cancel(perf, "the peer sent a message out of turn");
	}
}

static void closed(void *context, const char *cause)
{
	struct probe *probe = context;

	probe->stream = NULL;
	perf_cancel(probe->perf, cause != NULL ? cause : "the peer closed a stream");
}

static void open_probe(struct probe *probe, struct streams *streams, enum stream_priority priority)
{
	static const struct stream_handlers handlers = {
		.message = receive,
		.writable = advance,
		.closed = closed,
		.completed = completed,
	};
	const struct perf_request *request = &probe->perf->request;
	struct perf_setup setup = {PERF_VERSION, (uint8_t)probe->mode, (uint8_t)request->paths,
				   rte_cpu_to_be_32((uint32_t)probe->size)};

	probe->stream =
		stream_open(streams, request->peer, SERVICE_PERF, request->home, &handlers, probe);
	stream_set_priority(probe->stream, priority);
	stream_limit_paths(probe->stream, request->paths);
	perf_send(probe->stream, &setup, sizeof(setup));
}

struct perf *perf_start(struct loop *loop, struct streams *streams,
			const struct perf_request *request)
{
	size_t count = request->streams + request->beside_bulk;
	size_t buffer_size = MAX(request->size, BULK_SIZE);
	size_t operations = CLAMP(WINDOW_BYTES / request->size, 2, WINDOW_OPERATIONS);
	struct perf *perf = memory_zeroed(1, sizeof(*perf) + count * sizeof(perf->probes[0]));
	bool pings = request->mode == PERF_PING;

	perf->loop = loop;
	perf->request = *request;
	perf->buffer = memset(memory_raw(buffer_size), PERF_FILLER, buffer_size);
	perf->window = pings ? 1 : MAX(1, operations / request->streams);
	perf->opening = perf->unfinished = perf->probe_count = count;
	timer_init(&perf->time_up, loop->timers, advance_all, perf);
	timer_init(&perf->report, loop->timers, report, perf);
	for (size_t i = 0; i < request->streams; i++) {
		perf->probes[i] =
			(struct probe){perf, .mode = request->mode, .size = request->size};
		open_probe(&perf->probes[i], streams, pings ? STREAM_URGENT : STREAM_NORMAL);
	}
	if (request->beside_bulk) {
		perf->probes[count - 1] =
			(struct probe){perf, .mode = PERF_SEND, .size = BULK_SIZE};
		open_probe(&perf->probes[count - 1], streams, STREAM_BULK);
	}
	return perf;
}
