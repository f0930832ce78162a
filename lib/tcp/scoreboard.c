#include "tcp/scoreboard.h"

#include "base/memory.h"
#include "base/time.h"

/* Past this, SACKs cut no more flights in two: a peer could otherwise make one of every byte. */
#define FLIGHTS_MAX 16384

void scoreboard_init(struct scoreboard *board)
{
	*board = (struct scoreboard){
		.acknowledged = 1,
		.sent = 1,
		.written = 1,
		.min_rtt_ns = TIME_NEVER,
	};
	STAILQ_INIT(&board->chunks);
	TAILQ_INIT(&board->flights);
}

/* The total that a flight's bytes count in. */
static uint64_t *total_of(struct scoreboard *board, const struct flight *flight)
{
	return flight->lost ? &board->lost : &board->in_flight;
}

static struct flight *add_flight(struct scoreboard *board, const struct chunk *chunk,
				 uint64_t start, uint64_t end)
{
	struct flight *flight = memory_raw(sizeof(*flight));

	*flight = (struct flight){.chunk = chunk, .start = start, .end = end};
	TAILQ_INSERT_TAIL(&board->flights, flight, link);
	board->flight_count++;
	board->in_flight += end - start;
	return flight;
}

static void remove_flight(struct scoreboard *board, struct flight *flight)
{
	*total_of(board, flight) -= flight->end - flight->start;
	TAILQ_REMOVE(&board->flights, flight, link);
	board->flight_count--;
	free(flight);
}

static void remove_flights(struct scoreboard *board)
{
	struct flight *flight;
	struct flight *next;

	TAILQ_FOREACH_SAFE(flight, &board->flights, link, next)
		remove_flight(board, flight);
}

/* Ends the flight at `offset` if that is inside it, and returns the part from there on. */
static struct flight *split(struct scoreboard *board, struct flight *flight, uint64_t offset)
{
	if (offset <= flight->start || offset >= flight->end)
		return flight;

	struct flight *rest = memory_copy(flight, sizeof(*flight));

	flight->end = rest->start = offset;
	TAILQ_INSERT_AFTER(&board->flights, flight, rest, link);
	board->flight_count++;
	return rest;
}

static void free_chunks(struct scoreboard *board, uint64_t end)
{
	struct chunk *chunk;

	while ((chunk = STAILQ_FIRST(&board->chunks)) != NULL && chunk->end <= end) {
		STAILQ_REMOVE_HEAD(&board->chunks, link);
		rte_pktmbuf_free(chunk->mbuf);
		free(chunk);
	}
}

void scoreboard_release(struct scoreboard *board)
{
	remove_flights(board);
	free_chunks(board, board->written);
	board->unsent = NULL;
}

void scoreboard_write(struct scoreboard *board, struct rte_mbuf *mbuf)
{
	struct chunk *chunk = memory_raw(sizeof(*chunk));

	chunk->mbuf = mbuf;
	chunk->start = board->written;
	chunk->end = board->written += mbuf != NULL ? mbuf->data_len : 1;
	STAILQ_INSERT_TAIL(&board->chunks, chunk, link);
	if (board->unsent == NULL)
		board->unsent = chunk;
}

struct flight *scoreboard_find_lost(const struct scoreboard *board, struct flight *flight)
{
	if (board->lost == 0)
		return NULL;
	while (flight != NULL && !flight->lost)
		flight = TAILQ_NEXT(flight, link);
	return flight;
}

struct flight *scoreboard_send(struct scoreboard *board, size_t length)
{
	struct flight *flight = add_flight(board, board->unsent, board->sent, board->sent + length);

	board->sent += length;
	if (board->sent == board->unsent->end)
		board->unsent = STAILQ_NEXT(board->unsent, link);
	return flight;
}

struct flight *scoreboard_resend(struct scoreboard *board, struct flight *lost, size_t length)
{
	split(board, lost, lost->start + length);
	lost->lost = false;
	lost->resent = true;
	board->lost -= length;
	board->in_flight += length;
	return lost;
}

static bool left_before_newest(const struct scoreboard *board, const struct flight *flight)
{
	if (flight->stamp.number != board->newest.number)
		return flight->stamp.number < board->newest.number;
	return flight->end <= board->newest_end;
}

static void note_arrival(struct scoreboard *board, uint64_t now_ns, const struct flight *flight,
			 uint64_t length)
{
	uint64_t rtt_ns = MAX(now_ns - flight->stamp.sent_ns, 1);

	board->tally.delivered += length;
	if (left_before_newest(board, flight))
		return;
	/*
	 * Too quick an answer to a second copy is the answer to the first (RFC 8985 section 6.2),
	 * unless the path has become shorter, as a line does when a cut is mended.
	 */
	if (flight->resent && rtt_ns < board->min_rtt_ns) {
		board->doubtful_end = MAX(board->doubtful_end, flight->start + length);
		if (flight != TAILQ_FIRST(&board->flights))
			board->tally.doubtful += length;
		return;
	}
	board->newest = flight->stamp;
	board->newest_end = flight->start + length;
	board->newest_rtt_ns = board->tally.rtt_ns = rtt_ns;
	board->min_rtt_ns = MIN(board->min_rtt_ns, rtt_ns);
}

/* Settles what lies in the range, from `flight` on. Returns the first flight after the range. */
static struct flight *settle(struct scoreboard *board, uint64_t now_ns, struct flight *flight,
			     struct range range)
{
	while (flight != NULL && flight->end <= range.start)
		flight = TAILQ_NEXT(flight, link);
	while (flight != NULL && flight->start < range.end) {
		if (flight->start < range.start && board->flight_count >= FLIGHTS_MAX)
			break;
		flight = split(board, flight, range.start);

		uint64_t length = MIN(flight->end, range.end) - flight->start;
		struct flight *next = TAILQ_NEXT(flight, link);

		note_arrival(board, now_ns, flight, length);
		if (flight->end > range.end) {
			flight->start += length;
			*total_of(board, flight) -= length;
			break;
		}
		remove_flight(board, flight);
		flight = next;
	}
	return flight;
}

void scoreboard_acknowledge(struct scoreboard *board, uint64_t now_ns, uint64_t ack,
			    const struct range *sacks, size_t sack_count)
{
	struct flight *flight =
		settle(board, now_ns, TAILQ_FIRST(&board->flights), (struct range){0, ack});

	for (size_t i = 0; i < sack_count; i++)
		flight = settle(board, now_ns, flight, sacks[i]);
	board->acknowledged = MAX(board->acknowledged, ack);
	free_chunks(board, ack);
}

static void lose(struct scoreboard *board, struct flight *flight)
{
	if (flight->lost)
		return;
	flight->lost = true;
	board->in_flight -= flight->end - flight->start;
	board->lost += flight->end - flight->start;
}

uint64_t scoreboard_detect_loss(struct scoreboard *board, uint64_t now_ns, uint64_t reorder_ns)
{
	uint64_t again_ns = TIME_NEVER;
	struct flight *flight;

	TAILQ_FOREACH(flight, &board->flights, link) {
		bool overtaken = left_before_newest(board, flight) ||
				 (!flight->resent && flight->end <= board->doubtful_end);
		uint64_t due_ns = flight->stamp.sent_ns + board->newest_rtt_ns + reorder_ns;

		/* First copies leave in order, so all that follows this one left later still. */
		if (!overtaken && !flight->resent)
			break;
		if (!overtaken || flight->lost)
			continue;
		if (due_ns > now_ns) {
			again_ns = MIN(again_ns, due_ns);
			continue;
		}
		board->tally.lost += flight->end - flight->start;
		lose(board, flight);
	}
	return again_ns;
}

void scoreboard_lose_first(struct scoreboard *board, struct flight *flight, size_t mss)
{
	split(board, flight, flight->start + mss);
	lose(board, flight);
}

void scoreboard_lose_last(struct scoreboard *board, struct flight *flight, size_t mss)
{
	uint64_t before = (flight->end - flight->start - 1) / mss * mss;

	lose(board, split(board, flight, flight->start + before));
}

void scoreboard_lose_all(struct scoreboard *board)
{
	const struct chunk *chunk;

	remove_flights(board);
	STAILQ_FOREACH(chunk, &board->chunks, link) {
		uint64_t start = MAX(chunk->start, board->acknowledged);

		if (start >= board->sent)
			break;
		lose(board, add_flight(board, chunk, start, MIN(chunk->end, board->sent)));
	}
}
