/* A stream's life, and the calls of its user. */
#include "base/memory.h"
#include "stream/stream_private.h"

#define READ_DEPTH 1024
#define STREAMS_OPENED_MAX (UINT32_MAX / 2) /* each end has every other id */

struct operation {
	struct rdmap_work work;
	struct iovec parts[2];
	void *copy;
};

struct stream *stream_new(struct association *association, uint32_t id, enum stream_state state)
{
	struct stream *stream = NEW(struct stream);

	stream->association = association;
	stream->id = id;
	stream->state = state;
	stream->priority = STREAM_NORMAL;
	stream->limit = stream->allowed = STREAM_WINDOW;
	stream->window_max = STREAM_LONG_WINDOW;
	rdmap_init(&stream->rdmap, &association->streams->loop->random);
	stream->rdmap.heap_max = STREAM_MESSAGE_MAX;
	stream->rdmap.ird = stream->rdmap.ord = READ_DEPTH;
	HASH_ADD(hh, association->by_id, id, sizeof(id), stream);
	association_count(association, STREAM_STREAMS, 1);
	association_watch(association);
	return stream;
}

static void free_operation(struct rdmap_work *work)
{
	struct operation *operation = CONTAINER_OF(work, struct operation, work);

	free(operation->copy);
	free(operation);
}

void stream_free(struct stream *stream)
{
	struct association *association = stream->association;
	struct rdmap_work *work;

	stream->state = STREAM_ENDED;
	output_schedule(stream);
	if (stream->has_chore)
		TAILQ_REMOVE(&association->chores, stream, chore_link);
	if (association->recent == stream)
		association->recent = NULL;
	HASH_DEL(association->by_id, stream);
	while ((work = rdmap_cancel(&stream->rdmap)) != NULL)
		free_operation(work);
	rdmap_release(&stream->rdmap);
	reorder_release(&stream->early);
	free(stream->reset_cause);
	free(stream);
}

static void add_chore(struct stream *stream)
{
	if (stream->has_chore)
		return;
	stream->has_chore = true;
	TAILQ_INSERT_TAIL(&stream->association->chores, stream, chore_link);
	association_wake(stream->association);
}

void stream_reap(struct stream *stream)
{
	struct rdmap_work *work;

	while ((work = rdmap_completed(&stream->rdmap)) != NULL) {
		if (work->opcode != RDMAP_SEND) {
			stream->transfers--;
			stream->completions++;
			add_chore(stream);
		}
		free_operation(work);
	}
}

void stream_report_completions(struct stream *stream)
{
	while (stream->completions > 0 && stream->state == STREAM_OPEN) {
		stream->completions--;
		if (stream->handlers->completed != NULL)
			stream->handlers->completed(stream->context);
	}
}

static void abort_and_report(struct stream *stream, const char *cause)
{
	bool has_user = stream->state == STREAM_OPEN;

	stream_abort(stream, cause);
	if (has_user)
		stream->handlers->closed(stream->context, stream->reset_cause);
}

void stream_do_chore(struct stream *stream)
{
	if (stream->state == STREAM_ENDED) {
		stream_free(stream);
		return;
	}
	TAILQ_REMOVE(&stream->association->chores, stream, chore_link);
	stream->has_chore = false;
	if (stream->refusal != NULL && stream->state <= STREAM_CLOSING)
		abort_and_report(stream, stream->refusal);
	stream_report_completions(stream);
	input_resume(stream);
}

void stream_end(struct stream *stream, const char *cause)
{
	bool has_user = stream->state == STREAM_OPEN;

	stream->state = STREAM_ENDED;
	output_schedule(stream);
	add_chore(stream);
	if (has_user)
		stream->handlers->closed(stream->context, cause);
}

void stream_abort(struct stream *stream, const char *cause)
{
	stream->state = STREAM_RESETTING;
	stream->reset_cause = string_format("%.*s", STREAM_CAUSE_MAX, cause);
	output_schedule(stream);
}

void stream_fault(struct stream *stream, enum iwarp_fault fault)
{
	abort_and_report(stream, iwarp_fault_text(fault));
}

void stream_close(struct stream *stream)
{
	if (stream->refusal != NULL || stream->transfers > 0) {
		stream_abort(stream, stream->refusal != NULL
					     ? stream->refusal
					     : "the stream was closed during a Write or Read");
		return;
	}
	stag_table_release(&stream->rdmap.stags);
	stream->state = STREAM_CLOSING;
	stream_pause(stream, false);
	output_schedule(stream);
}

struct stream *stream_open(struct streams *streams, const char *peer, enum stream_service service,
			   uint8_t home, const struct stream_handlers *handlers, void *context)
{
	struct association *association =
		peer_association(streams, peer, peer_lcore_for(streams, peer, service, home));
	uint32_t id = 2 * association->streams_opened++ + !association->initiator;
	struct stream *stream = stream_new(association, id, STREAM_OPEN);

	if (association->streams_opened == STREAMS_OPENED_MAX && association->local)
		local_retire(association);
	else if (association->streams_opened > STREAMS_OPENED_MAX)
		association_fail(association, "has been opened more streams than have numbers");
	stream->service = service;
	stream->open_due = true;
	stream_adopt(stream, handlers, context);
	output_schedule(stream);
	return stream;
}

void stream_adopt(struct stream *stream, const struct stream_handlers *handlers, void *context)
{
	stream->handlers = handlers;
	stream->context = context;
}

const char *stream_peer(const struct stream *stream)
{
	return association_peer(stream->association);
}

uint64_t stream_rtt_ns(const struct stream *stream)
{
	uint64_t least_ns = TIME_NEVER;
	const struct path *path;

	TAILQ_FOREACH(path, &stream->association->paths, link)
		if (path->state == PATH_UP)
			least_ns = MIN(least_ns, tcp_info(mpa_tcp(path->mpa)).min_rtt_ns);
	return least_ns;
}

void stream_set_priority(struct stream *stream, enum stream_priority priority)
{
	stream->priority = priority;
	output_schedule(stream);
}

void stream_limit_paths(struct stream *stream, unsigned int count)
{
	stream->path_limit = count;
}

void stream_pause(struct stream *stream, bool paused)
{
	stream->paused = paused;
	if (!paused && stream->early.count > 0)
		add_chore(stream);
}

void stream_narrow(struct stream *stream)
{
	stream->limit = stream->allowed = stream->window_max = STREAM_NARROW_WINDOW;
}

void stream_widen(struct stream *stream, uint64_t window)
{
	if (MIN(window, STREAM_LONG_WINDOW) <= stream->window_max)
		return;
	stream->window_max = window;
	stream->credit_due = true;
	output_schedule(stream);
}

size_t stream_room(struct stream *stream)
{
	return stream->refusal == NULL ? output_room(stream) : 0;
}

/* What follows a refused message is refused too, so that the peer never sees a gap. */
static bool refuses(struct stream *stream, bool too_long, const char *cause)
{
	if (unlikely(too_long) && stream->refusal == NULL) {
		stream->refusal = cause;
		add_chore(stream);
	}
	return stream->refusal != NULL;
}

/* Points the Send at a copy of what is left of it. Its first part stands for what has gone. */
static void keep_rest(struct operation *operation)
{
	struct rdmap_work *work = &operation->work;
	size_t skip = work->progress;
	uint8_t *to = operation->copy = memory_raw(work->length - skip + 1);

	for (const struct iovec *part = work->parts; part < work->parts + work->part_count;
	     part++) {
		if (part->iov_len > skip)
			to = mempcpy(to, (const uint8_t *)part->iov_base + skip,
				     part->iov_len - skip);
		skip -= MIN(skip, part->iov_len);
	}
	operation->parts[0] = (struct iovec){NULL, work->progress};
	operation->parts[1] = (struct iovec){operation->copy, work->length - work->progress};
	work->parts = operation->parts;
	work->part_count = ARRAY_SIZE(operation->parts);
}

void stream_send(struct stream *stream, const struct iovec *parts, size_t count)
{
	size_t length = 0;

	for (size_t i = 0; i < count; i++)
		length += parts[i].iov_len;
	if (refuses(stream, length > STREAM_MESSAGE_MAX, "a Send is limited to 1 MiB"))
		return;

	struct operation *operation = memory_raw(sizeof(*operation));

	operation->work = (struct rdmap_work){RDMAP_SEND, parts, .part_count = count};
	operation->copy = NULL;
	rdmap_post(&stream->rdmap, &operation->work);
	output_try(stream);
	/* It is the last in line, so it has gone if all has. */
	if (!STAILQ_EMPTY(&stream->rdmap.unsent)) {
		association_count(stream->association, STREAM_COPIED_BYTES,
				  operation->work.length - operation->work.progress);
		keep_rest(operation);
	}
}

uint32_t stream_register(struct stream *stream, void *memory, size_t length, unsigned int rights)
{
	return stag_register(&stream->rdmap.stags, memory, length, rights);
}

void stream_deregister(struct stream *stream, uint32_t stag)
{
	stag_deregister(&stream->rdmap.stags, stag);
}

static void post_transfer(struct stream *stream, enum rdmap_opcode opcode, struct iovec memory,
			  uint32_t stag, uint64_t offset)
{
	if (refuses(stream, memory.iov_len > STREAM_TRANSFER_MAX,
		    "a Write or Read is limited to 1 GiB"))
		return;

	struct operation *operation = memory_raw(sizeof(*operation));

	*operation = (struct operation){
		.work = {opcode, operation->parts, .part_count = 1, .stag = stag, .offset = offset},
		.parts = {memory},
	};
	stream->transfers++;
	rdmap_post(&stream->rdmap, &operation->work);
	output_schedule(stream);
}

void stream_write(struct stream *stream, const void *data, size_t length, uint32_t stag,
		  uint64_t offset)
{
	post_transfer(stream, RDMAP_WRITE, (struct iovec){(void *)data, length}, stag, offset);
}

void stream_read(struct stream *stream, void *data, size_t length, uint32_t stag, uint64_t offset)
{
	post_transfer(stream, RDMAP_READ_REQUEST, (struct iovec){data, length}, stag, offset);
}
