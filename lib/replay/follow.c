#include "replay/follow.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/memory.h"
#include "replay/packet.h"
#include "replay/waiting.h"

/* For bytes that wait behind a gap, in all connections together. */
#define WAITING_BUDGET ((size_t)1 << 30)

struct direction {
	bool known;
	uint32_t first_sequence; /* of the byte at offset 0 */
	uint64_t heard;
	uint64_t seen;	    /* the furthest offset that a segment has reached */
	uint64_t gap_frame; /* the first to go beyond `heard`, while `seen` does */
	bool has_fin;
	struct waiting waiting;
};

struct connection {
	uint64_t ends[2]; /* address and port of each side, the lower first */
	uint64_t number;
	struct direction directions[2];
	struct conversation conversation;
	UT_hash_handle hh;
};

struct follower {
	struct fpdu_watcher *watcher;
	struct connection *connections;
	uint64_t connection_count;
	uint64_t mpa_count;
	size_t budget;
	struct error *error;
};

static bool blame(struct follower *follower, const struct connection *connection, uint64_t frame)
{
	return error_prefix(follower->error, "frame %" PRIu64 ": connection %" PRIu64, frame,
			    connection->number);
}

static bool report_gap(struct follower *follower, const struct connection *connection,
		       const struct direction *direction)
{
	error_set(follower->error, "the capture lacks bytes that come before this frame's");
	return blame(follower, connection, direction->gap_frame);
}

/* Frees the connection. If `check` is set, fails if it was not followed to its end. */
static bool retire(struct follower *follower, struct connection *connection, bool check)
{
	bool whole = true;

	follower->mpa_count += conversation_is_mpa(&connection->conversation);
	for (int side = 0; side < 2; side++) {
		struct direction *direction = &connection->directions[side];

		if (check && whole && direction->seen > direction->heard &&
		    conversation_is_mpa(&connection->conversation))
			whole = report_gap(follower, connection, direction);
		waiting_release(&direction->waiting);
	}
	conversation_release(&connection->conversation);
	HASH_DEL(follower->connections, connection);
	free(connection);
	return whole;
}

/* The sequence number of the segment's first byte of data. */
static uint32_t data_sequence(const struct rte_tcp_hdr *tcp)
{
	return rte_be_to_cpu_32(tcp->sent_seq) + !!(tcp->tcp_flags & RTE_TCP_SYN_FLAG);
}

/* NULL on a fault in the connection that had these ports before. */
static struct connection *find_connection(struct follower *follower,
					  const struct captured_packet *packet, unsigned int *side)
{
	uint64_t source = (uint64_t)packet->ip->src_addr << 16 | packet->tcp->src_port;
	uint64_t destination = (uint64_t)packet->ip->dst_addr << 16 | packet->tcp->dst_port;
	const uint64_t ends[] = {MIN(source, destination), MAX(source, destination)};
	bool opens = (packet->tcp->tcp_flags & (RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG)) ==
		     RTE_TCP_SYN_FLAG;
	struct connection *connection;

	*side = source > destination;
	HASH_FIND(hh, follower->connections, ends, sizeof(ends), connection);
	if (connection != NULL) {
		const struct direction *direction = &connection->directions[*side];

		if (!opens || !direction->known ||
		    direction->first_sequence == data_sequence(packet->tcp))
			return connection;
		if (!retire(follower, connection, true))
			return NULL;
	}
	connection = NEW(struct connection);
	memcpy(connection->ends, ends, sizeof(ends));
	connection->number = follower->connection_count++;
	for (int i = 0; i < 2; i++)
		connection->directions[i].waiting.budget = &follower->budget;
	HASH_ADD(hh, follower->connections, ends, sizeof(ends), connection);
	return connection;
}

/* Passes on the next bytes, and those that waited for them. */
static bool hear(struct follower *follower, struct connection *connection, unsigned int side,
		 struct reader bytes)
{
	struct direction *direction = &connection->directions[side];

	follower->watcher->connection = connection->number;
	while (bytes.left > 0) {
		if (!conversation_hear(&connection->conversation, side, bytes, follower->watcher,
				       follower->error))
			return false;
		direction->heard += bytes.left;
		bytes = waiting_take(&direction->waiting, direction->heard);
	}
	return !direction->has_fin || direction->heard < direction->seen ||
	       conversation_finish(&connection->conversation, side, follower->error);
}

static bool take_segment(struct follower *follower, struct connection *connection,
			 unsigned int side, const struct captured_packet *packet)
{
	struct direction *direction = &connection->directions[side];
	struct reader bytes = packet->payload;
	bool fin = packet->tcp->tcp_flags & RTE_TCP_FIN_FLAG;

	if (!direction->known)
		direction->first_sequence = data_sequence(packet->tcp);
	direction->known = true;

	int64_t ahead = (int32_t)(data_sequence(packet->tcp) - direction->first_sequence -
				  (uint32_t)direction->heard);

	if ((bytes.left == 0 && !fin) || ahead + (int64_t)bytes.left < 0)
		return true;
	if (direction->seen == direction->heard)
		direction->gap_frame = follower->watcher->frame;
	direction->seen = MAX(direction->seen, direction->heard + ahead + bytes.left);
	direction->has_fin |= fin;
	if (ahead <= 0) {
		read_span(&bytes, -ahead);
		return hear(follower, connection, side, bytes) ||
		       blame(follower, connection, follower->watcher->frame);
	}
	return bytes.left == 0 ||
	       waiting_add(&direction->waiting, direction->heard + ahead, bytes) ||
	       !conversation_is_mpa(&connection->conversation) ||
	       report_gap(follower, connection, direction);
}

static bool take_frame(struct follower *follower, const struct capture_frame *frame)
{
	const struct captured_packet packet = captured_packet_of(frame);
	unsigned int side;

	if (packet.tcp == NULL)
		return true;
	follower->watcher->frame = frame->number;

	struct connection *connection = find_connection(follower, &packet, &side);

	if (connection == NULL)
		return false;
	/* What a reset carries is not part of the stream. */
	return connection->conversation.state == CONVERSATION_FOREIGN ||
	       (packet.tcp->tcp_flags & RTE_TCP_RST_FLAG) ||
	       take_segment(follower, connection, side, &packet);
}

bool follow_capture(const char *path, struct fpdu_watcher *watcher, uint64_t *mpa_connections,
		    struct error *error)
{
	struct follower follower = {.watcher = watcher, .budget = WAITING_BUDGET, .error = error};
	struct capture *capture = capture_open(path, error);
	enum capture_result result = CAPTURE_FRAME;
	struct capture_frame frame;
	bool sound = true;

	if (capture == NULL)
		return false;
	while (sound && (result = capture_next(capture, &frame, error)) == CAPTURE_FRAME)
		sound = take_frame(&follower, &frame);
	while (follower.connections != NULL)
		sound &= retire(&follower, follower.connections, sound && result == CAPTURE_END);
	capture_close(capture);
	*mpa_connections = follower.mpa_count;
	return sound ? result == CAPTURE_END : error_prefix(error, "%s", path);
}
