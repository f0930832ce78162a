/* The far end of a measurement. */
#include <string.h>

#include "base/memory.h"
#include "perf/wire.h"

struct guest {
	LIST_ENTRY(guest) link;
	struct perf_responder *responder;
	struct stream *stream;
	enum perf_mode mode;
	size_t size; /* 0 until the setup has come */
	uint64_t sends;
	uint64_t last_send_ns;
	uint64_t longest_pause_ns;
};

struct perf_responder {
	struct loop *loop;
	struct streams *streams;
	LIST_HEAD(, guest) guests;
	/* All guests share it, so that memory doesn't grow with their number. */
	uint8_t *region;
	size_t region_filled;
};

static void guest_free(struct guest *guest)
{
	struct perf_responder *responder = guest->responder;

	LIST_REMOVE(guest, link);
	free(guest);
	if (LIST_EMPTY(&responder->guests)) {
		free(responder->region);
		responder->region = NULL;
		responder->region_filled = 0;
	}
}

static void turn_away(struct guest *guest, const char *cause)
{
	stream_abort(guest->stream, cause);
	guest_free(guest);
}

static uint32_t offer_region(struct guest *guest)
{
	struct perf_responder *responder = guest->responder;

	if (responder->region == NULL)
		responder->region = memory_raw(PERF_SIZE_MAX);
	if (responder->region_filled < guest->size) {
		memset(responder->region, PERF_FILLER, guest->size);
		responder->region_filled = guest->size;
	}
	return stream_register(guest->stream, responder->region, guest->size,
			       guest->mode == PERF_WRITE ? STAG_WRITE : STAG_READ);
}

static void set_up(struct guest *guest, const struct perf_setup *setup, size_t length)
{
	struct perf_ready ready = {0};

	if (length != sizeof(*setup) || setup->version != PERF_VERSION) {
		turn_away(guest, "the nodes run different versions of perf");
		return;
	}
	guest->mode = setup->mode;
	guest->size = rte_be_to_cpu_32(setup->size);
	if (guest->mode >= PERF_MODES || guest->size == 0 ||
	    guest->size > perf_size_max(guest->mode)) {
		turn_away(guest, "perf has no such mode or size");
		return;
	}
	stream_limit_paths(guest->stream, setup->paths);
	if (guest->mode == PERF_PING)
		stream_set_priority(guest->stream, STREAM_URGENT);
	else if (guest->mode != PERF_SEND)
		ready.stag = rte_cpu_to_be_32(offer_region(guest));
	perf_send(guest->stream, &ready, sizeof(ready));
}

static void take_send(struct guest *guest, const uint8_t *data)
{
	uint64_t now_ns = loop_now_ns(guest->responder->loop);

	if (guest->sends++ > 0)
		guest->longest_pause_ns =
			MAX(guest->longest_pause_ns, now_ns - guest->last_send_ns);
	guest->last_send_ns = now_ns;
	if (guest->mode == PERF_PING)
		perf_send(guest->stream, data, guest->size);
}

static void receive(void *context, const uint8_t *data, size_t length)
{
	struct guest *guest = context;

	if (guest->size == 0) {
		set_up(guest, (const struct perf_setup *)data, length);
	} else if (length == guest->size) {
		take_send(guest, data);
	} else if (length == 0) {
		struct perf_tally tally = {rte_cpu_to_be_64(guest->sends),
					   rte_cpu_to_be_64(guest->longest_pause_ns)};

		perf_send(guest->stream, &tally, sizeof(tally));
	} else {
		turn_away(guest, "a message did not have the agreed size");
	}
}

static void closed(void *context, const char *cause UNUSED)
{
	guest_free(context);
}

static void welcome(void *context, struct stream *stream)
{
	static const struct stream_handlers handlers = {.message = receive, .closed = closed};
	struct perf_responder *responder = context;
	struct guest *guest = NEW(struct guest);

	guest->responder = responder;
	guest->stream = stream;
	LIST_INSERT_HEAD(&responder->guests, guest, link);
	stream_adopt(stream, &handlers, guest);
}

struct perf_responder *perf_responder_new(struct loop *loop, struct streams *streams)
{
	struct perf_responder *responder = NEW(struct perf_responder);

	responder->loop = loop;
	responder->streams = streams;
	streams_serve(streams, SERVICE_PERF, welcome, responder);
	return responder;
}

void perf_responder_free(struct perf_responder *responder)
{
	streams_serve(responder->streams, SERVICE_PERF, NULL, NULL);
	for (struct guest *guest = LIST_FIRST(&responder->guests), *next; guest != NULL;
	     guest = next) {
		next = LIST_NEXT(guest, link);
		turn_away(guest, "the node is stopping");
	}
	free(responder);
}
