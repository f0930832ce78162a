/*
 * Trains are kept until the peer acknowledges their records, because what TCP acknowledges may
 * still be refused, or be lost with its connection. When a path is late, silent or lost, its trains
 * go out on another as they are.
 */
#include "base/memory.h"
#include "stream/stream_private.h"

/* An acknowledgement only frees buffers, so it can wait for other traffic to carry it. */
#define ACK_DELAY_NS (25 * MILLISECOND_NS)
#define ACK_BYTES (256 * 1024) /* of the sender's buffers, of which a record takes a small one */
#define RETAINED_MAX_BYTES STREAM_LONG_WINDOW

/* A false alarm costs only duplicates, so silence is judged quickly. */
#define SILENCE_MIN_NS (10 * MILLISECOND_NS)
#define SILENCE_ROUND_TRIPS 4
#define SILENCE_CHECK_NS (2 * MILLISECOND_NS)

static void send_retained(struct retained *retained, struct path *path)
{
	rte_mbuf_refcnt_update(retained->mbuf, 1);
	retained->path = path;
	retained->sent_ns = loop_now_ns(path->streams->loop);
	retained->path_end = path_send(path, retained->mbuf);
}

void failover_send(struct path *path, struct rte_mbuf *train)
{
	struct association *association = path->association;
	struct retained *retained = memory_raw(sizeof(*retained));

	retained->mbuf = train;
	retained->end_number = association->records.next_number;
	STAILQ_INSERT_TAIL(&association->retained, retained, link);
	association->retained_bytes += train->buf_len;
	send_retained(retained, path);
}

bool failover_has_room(const struct association *association)
{
	return association->retained_bytes < RETAINED_MAX_BYTES;
}

static void release_below(struct association *association, uint64_t number)
{
	struct retained *first;

	while ((first = STAILQ_FIRST(&association->retained)) && first->end_number <= number) {
		STAILQ_REMOVE_HEAD(&association->retained, link);
		association->retained_bytes -= first->mbuf->buf_len;
		association->stalled_ticks = 0;
		rte_pktmbuf_free(first->mbuf);
		free(first);
	}
}

void failover_on_ack(struct association *association, uint64_t received)
{
	if (!failover_has_room(association))
		association_wake(association);
	release_below(association, received);
}

void failover_ack_now(struct association *association)
{
	association->ack_due = true;
	association_wake(association);
}

static void on_ack_delay(void *context)
{
	struct association *association = context;

	if (association->announced != association->records.received)
		failover_ack_now(association);
}

void failover_on_record(struct association *association, size_t length)
{
	association->unannounced_bytes += MAX(length, POOL_SMALL_ROOM);
	if (association->unannounced_bytes >= ACK_BYTES &&
	    association->announced != association->records.received)
		failover_ack_now(association);
	else if (!timer_is_set(&association->ack_delay))
		timer_set_after(&association->ack_delay, ACK_DELAY_NS);
}

/* Our last acknowledgement may have been on that path too. */
static void strand(struct association *association)
{
	association->stranded = true;
	failover_ack_now(association);
}

void failover_forget_path(struct path *path)
{
	struct retained *retained;

	if (path->state == PATH_OPENING)
		return;
	STAILQ_FOREACH(retained, &path->association->retained, link)
		if (retained->path == path)
			retained->path = NULL;
	strand(path->association);
}

/* Late is judged by the best path, which is what the receiver's other data is waiting on. */
static bool needs_rescue(const struct retained *retained, const struct path *best, uint64_t late_ns)
{
	const struct path *path = retained->path;

	if (path == NULL)
		return true;
	if (path == best || retained->path_end <= path->acknowledged)
		return false;
	if (endpoint_is_routed(&path->endpoint))
		late_ns += 2 * LINE_LAG_NS;
	return path->state == PATH_SILENT ||
	       loop_now_ns(path->streams->loop) - retained->sent_ns > late_ns;
}

void failover_rescue(struct association *association)
{
	static const struct demand demand = {.push = PUSH_URGENT, .bytes = TRAIN_MAX_BYTES};
	struct retained *retained;
	struct choice choice;

	if (!scheduler_choose(association, &demand, &choice))
		return;

	uint64_t late_ns =
		SILENCE_MIN_NS + SILENCE_ROUND_TRIPS * tcp_info(mpa_tcp(choice.path->mpa)).rtt_ns;

	STAILQ_FOREACH(retained, &association->retained, link) {
		if (!needs_rescue(retained, choice.path, late_ns))
			continue;
		association_count(association, STREAM_RESENT_BYTES, retained->mbuf->data_len);
		send_retained(retained, choice.path);
		if (!scheduler_choose(association, &demand, &choice))
			return;
	}
	association->stranded = false;
}

/* Returns whether the path still waits for TCP's acknowledgement. */
static bool check_silence(struct path *path)
{
	struct tcp_info info = path_observe(path);
	uint64_t waited_ns = loop_now_ns(path->streams->loop) - path->waiting_since_ns;

	if (path->state == PATH_UP &&
	    waited_ns > MAX(SILENCE_MIN_NS, SILENCE_ROUND_TRIPS * info.rtt_ns)) {
		path->state = PATH_SILENT;
		path->streams->counters[STREAM_PATHS_SILENT]++;
		strand(path->association);
	}
	return info.written > info.acknowledged;
}

static void on_silence_check(void *context)
{
	struct association *association = context;
	struct path *path;
	bool waiting = false;

	TAILQ_FOREACH(path, &association->paths, link)
		if (path->state != PATH_OPENING)
			waiting |= check_silence(path);
	if (!waiting)
		return;
	timer_set_after(&association->silence, SILENCE_CHECK_NS);
	failover_rescue(association);
}

/* With one path there is nowhere else to go. */
void failover_watch(struct association *association)
{
	if (!timer_is_set(&association->silence) &&
	    TAILQ_FIRST(&association->paths) != TAILQ_LAST(&association->paths, path_list))
		timer_set_after(&association->silence, SILENCE_CHECK_NS);
}

void failover_init(struct association *association)
{
	struct timers *timers = association->streams->loop->timers;

	STAILQ_INIT(&association->retained);
	timer_init(&association->silence, timers, on_silence_check, association);
	timer_init(&association->ack_delay, timers, on_ack_delay, association);
}

void failover_release(struct association *association)
{
	release_below(association, UINT64_MAX);
	timer_cancel(&association->silence);
	timer_cancel(&association->ack_delay);
}
