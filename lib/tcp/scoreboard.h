/*
 * What has been written and not yet acknowledged, and which of it is in flight, has arrived or is
 * lost: by SACK (RFC 2018) and RACK (RFC 8985). Positions are offsets in the byte stream, where the
 * SYN is 0.
 */
#pragma once

#include <rte_mbuf.h>

#include "base/macros.h"
#include "flow/congestion.h"
#include "flow/range_set.h"

/* One write, or the FIN. */
struct chunk {
	STAILQ_ENTRY(chunk) link;
	struct rte_mbuf *mbuf; /* NULL for the FIN */
	uint64_t start;
	uint64_t end;
};

/* Part of a chunk that left in one train, and is not known to have arrived. */
struct flight {
	TAILQ_ENTRY(flight) link;
	const struct chunk *chunk;
	uint64_t start;
	uint64_t end;
	struct congestion_stamp stamp;
	bool resent;
	bool lost;
};

/* What acknowledgements have shown since the congestion controller was last told. */
struct tally {
	uint64_t delivered;
	uint64_t doubtful; /* of that, what lies beyond a gap and may have been either of two copies
			    */
	uint64_t lost;
	uint64_t rtt_ns;
};

struct scoreboard {
	STAILQ_HEAD(, chunk) chunks;
	TAILQ_HEAD(flights, flight) flights; /* by offset */
	size_t flight_count;
	const struct chunk *unsent; /* holds `sent`; NULL if all is sent */
	uint64_t acknowledged;	    /* SND.UNA */
	uint64_t sent;		    /* SND.NXT */
	uint64_t written;
	uint64_t in_flight;
	uint64_t lost; /* bytes that wait to be sent again */
	uint64_t min_rtt_ns;
	struct tally tally;

	/* Of the flights that have arrived, the one that left last. */
	struct congestion_stamp newest;
	uint64_t newest_end;
	uint64_t newest_rtt_ns;
	uint64_t doubtful_end; /* whichever copy it was, the first copies below it left earlier */
};

void scoreboard_init(struct scoreboard *board);
void scoreboard_release(struct scoreboard *board);
/* Takes over the mbuf. NULL is the FIN. */
void scoreboard_write(struct scoreboard *board, struct rte_mbuf *mbuf);

/* The first lost flight from `flight` on, or NULL. */
struct flight *scoreboard_find_lost(const struct scoreboard *board, struct flight *flight);
/* Each notes that `length` bytes leave, and returns their flight for the caller to stamp. */
struct flight *scoreboard_send(struct scoreboard *board, size_t length);
struct flight *scoreboard_resend(struct scoreboard *board, struct flight *lost, size_t length);

/* `sacks` are sorted by their starts. */
void scoreboard_acknowledge(struct scoreboard *board, uint64_t now_ns, uint64_t ack,
			    const struct range *sacks, size_t sack_count);
/* Marks what a later flight has overtaken. Returns when to look again, or TIME_NEVER. */
uint64_t scoreboard_detect_loss(struct scoreboard *board, uint64_t now_ns, uint64_t reorder_ns);
/* Marks the flight's first segment, or its last. */
void scoreboard_lose_first(struct scoreboard *board, struct flight *flight, size_t mss);
void scoreboard_lose_last(struct scoreboard *board, struct flight *flight, size_t mss);
/* Marks all that is unacknowledged, and forgets SACKs, which a receiver may take back. */
void scoreboard_lose_all(struct scoreboard *board);
