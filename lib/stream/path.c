/* One MPA connection of an association. */
#include "base/memory.h"
#include "stream/stream_private.h"

struct path *path_new(struct streams *streams, const struct endpoint *endpoint)
{
	struct path *path = NEW(struct path);

	path->streams = streams;
	path->endpoint = *endpoint;
	TAILQ_INSERT_TAIL(&streams->strangers, path, link);
	return path;
}

void path_attach(struct path *path, struct association *association)
{
	struct path *later;

	TAILQ_REMOVE(&path->streams->strangers, path, link);
	TAILQ_FOREACH(later, &association->paths, link)
		if (later->endpoint.port > path->endpoint.port)
			break;
	if (later != NULL)
		TAILQ_INSERT_BEFORE(later, path, link);
	else
		TAILQ_INSERT_TAIL(&association->paths, path, link);
	path->association = association;
	association_watch(association);
}

static void note_progress(struct path *path)
{
	path->quiet_ticks = 0;
	path->association->quiet_ticks = 0;
	path->waiting_since_ns = loop_now_ns(path->streams->loop);
	if (path->state != PATH_UP)
		association_wake(path->association);
	path->state = PATH_UP;
}

void path_up(struct path *path)
{
	path->streams->counters[STREAM_PATHS]++;
	note_progress(path);
	failover_watch(path->association);
}

static void leave_association(struct path *path)
{
	struct association *association = path->association;

	if (association->packer.choice.path == path)
		packer_flush(association);
	TAILQ_REMOVE(&association->paths, path, link);
	failover_forget_path(path);
	association_count(association, STREAM_PATHS_LOST,
			  path->state != PATH_OPENING && association->failure == NULL);
	association_watch(association);
}

void path_close(struct path *path, void (*end)(struct mpa *mpa))
{
	if (path->association != NULL)
		leave_association(path);
	else
		TAILQ_REMOVE(&path->streams->strangers, path, link);
	if (path->mpa != NULL)
		end(path->mpa);
	path->streams->unproven -= path->unproven;
	free(path);
}

void path_drop(struct path *path, int counter)
{
	path->streams->counters[counter]++;
	path_close(path, mpa_abort);
}

struct tcp_info path_observe(struct path *path)
{
	struct tcp_info info = tcp_info(mpa_tcp(path->mpa));

	if (info.acknowledged != path->acknowledged && path->state != PATH_OPENING)
		note_progress(path);
	if (info.acknowledged == info.written)
		path->waiting_since_ns = loop_now_ns(path->streams->loop);
	path->acknowledged = info.acknowledged;
	return info;
}

uint64_t path_send(struct path *path, struct rte_mbuf *fpdus)
{
	/* The train in hand when its connection ends. */
	if (unlikely(path->mpa == NULL)) {
		rte_pktmbuf_free(fpdus);
		return 0;
	}

	uint64_t end = path_observe(path).written + fpdus->data_len;

	mpa_send(path->mpa, fpdus);
	failover_watch(path->association);
	return end;
}

static void on_started(void *context, const struct mpa_startup *peer)
{
	struct path *path = context;

	if (path->association != NULL)
		dial_on_reply(path, peer);
	else
		admit_on_request(path, peer);
}

static void on_received(void *context, const uint8_t *ulpdu, size_t length)
{
	struct path *path = context;

	path->received += length;
	if (unlikely(path->unproven))
		admit_on_greeting(path, ulpdu, length);
	else
		input_record(path, ulpdu, length);
}

static void on_writable(void *context)
{
	const struct path *path = context;

	association_wake(path->association);
}

static void on_broken(void *context, enum iwarp_fault fault UNUSED)
{
	path_drop(context, STREAM_DROP_BAD_CRC);
}

static void on_closed(void *context, const char *cause UNUSED)
{
	struct path *path = context;

	path->mpa = NULL;
	path_close(path, mpa_abort);
}

const struct mpa_handlers path_handlers = {
	.started = on_started,
	.received = on_received,
	.writable = on_writable,
	.broken = on_broken,
	.closed = on_closed,
};
