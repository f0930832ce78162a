#include "tcp/train.h"

#define DATAGRAM_HEADERS sizeof(struct tcp_data_headers)
#define COPY_MAX 512 /* up to here a copy costs less than a second mbuf */

static size_t gap_of(const struct tcp_connection *connection)
{
	return endpoint_gap(&connection->peer.endpoint);
}

size_t tcp_train_capacity(const struct tcp_connection *connection)
{
	size_t mss = connection->sender.mss;

	return MIN(TRAIN_MAX_BYTES / (gap_of(connection) + DATAGRAM_HEADERS + mss),
		   TRAIN_MAX_PACKETS) *
	       mss;
}

static const uint8_t *bytes_at(const struct chunk *chunk, uint64_t offset)
{
	return rte_pktmbuf_mtod_offset(chunk->mbuf, const uint8_t *, offset - chunk->start);
}

static struct segment header_of(struct tcp_connection *connection, const struct chunk *chunk,
				uint64_t offset, size_t length)
{
	return output_header(connection, offset,
			     offset + length == chunk->end ? RTE_TCP_PSH_FLAG : 0);
}

/* The data that waits here may be what has drained the pools, so one packet can always leave. */
static struct rte_mbuf *take_buffer(const struct tcp_connection *connection, size_t room)
{
	struct pools *pools = connection->tcp->pools;
	struct rte_mbuf *mbuf = pool_take(pools, room);

	if (mbuf == NULL && room > POOL_SMALL_ROOM)
		mbuf = pool_take(pools, POOL_SMALL_ROOM);
	if (mbuf == NULL && connection->sender.board.in_flight == 0)
		mbuf = pool_take_urgent(pools);
	return mbuf;
}

static size_t send_segments(struct tcp_connection *connection, const struct chunk *chunk,
			    uint64_t offset, size_t length)
{
	struct tcp *tcp = connection->tcp;
	struct rte_mbuf *head = take_buffer(connection, POOL_SMALL_ROOM);
	struct rte_mbuf *slice = NULL;

	if (head == NULL)
		return 0;
	if (length > COPY_MAX)
		slice = pool_slice(tcp->pools, chunk->mbuf, offset - chunk->start, length);
	if (slice == NULL)
		length = MIN(length, MIN(connection->sender.mss, POOL_SMALL_ROOM - TCP_HEADER_MAX));

	struct segment header = header_of(connection, chunk, offset, length);

	rte_pktmbuf_append(
		head, (uint16_t)segment_encode(&header, false, rte_pktmbuf_mtod(head, uint8_t *)));
	if (slice != NULL)
		rte_pktmbuf_chain(head, slice);
	else
		memcpy(rte_pktmbuf_append(head, (uint16_t)length), bytes_at(chunk, offset), length);
	net_send_tcp(tcp->net, &connection->peer.endpoint, head, connection->sender.mss);
	return length;
}

void tcp_train_send(struct tcp_train *train)
{
	struct tcp_connection *connection = train->connection;

	if (train->mbuf != NULL)
		net_send_udp(connection->tcp->net, &connection->peer.endpoint, train->mbuf,
			     train->datagram_size);
	train->mbuf = NULL;
}

/* Only the last packet of a train may be shorter than the first. */
static bool has_room(const struct tcp_train *train, size_t payload)
{
	size_t gap = gap_of(train->connection);
	size_t size = gap + DATAGRAM_HEADERS + payload;
	size_t used = gap + train->mbuf->data_len;

	return size <= rte_pktmbuf_tailroom(train->mbuf) && used + size <= TRAIN_MAX_BYTES &&
	       used < TRAIN_MAX_PACKETS * (gap + train->datagram_size);
}

static void append_datagram(struct tcp_train *train, const struct segment *header,
			    const uint8_t *payload, size_t length)
{
	struct rte_mbuf *mbuf = train->mbuf;
	size_t gap = mbuf->data_len > 0 ? gap_of(train->connection) : 0;
	uint8_t *out = rte_pktmbuf_mtod_offset(mbuf, uint8_t *, mbuf->data_len + gap);
	size_t size = segment_encode(header, true, out);

	memcpy(out + size, payload, length);
	size += length;
	if (mbuf->data_len == 0)
		train->datagram_size = size;
	rte_pktmbuf_append(mbuf, (uint16_t)(gap + size));
	if (length < train->connection->sender.mss)
		tcp_train_send(train);
}

static size_t add_datagrams(struct tcp_train *train, const struct chunk *chunk, uint64_t offset,
			    size_t length)
{
	struct tcp_connection *connection = train->connection;
	size_t mss = connection->sender.mss;
	size_t done = 0;

	if (train->mbuf != NULL && !has_room(train, MIN(length, mss)))
		tcp_train_send(train);
	if (train->mbuf == NULL)
		train->mbuf = take_buffer(connection, length < mss ? DATAGRAM_HEADERS + length
								   : TRAIN_MAX_BYTES);
	if (train->mbuf == NULL)
		return 0;

	struct segment header = header_of(connection, chunk, offset, length);
	size_t size = MIN(MIN(length, mss), rte_pktmbuf_tailroom(train->mbuf) - DATAGRAM_HEADERS);

	do {
		append_datagram(train, &header, bytes_at(chunk, offset + done), size);
		header.sequence += (uint32_t)size;
		done += size;
		size = MIN(length - done, mss);
	} while (size > 0 && train->mbuf != NULL && has_room(train, size));
	return done;
}

size_t tcp_train_add(struct tcp_train *train, const struct chunk *chunk, uint64_t offset,
		     size_t length)
{
	if (chunk->mbuf == NULL) {
		tcp_train_send(train);
		output_control(train->connection, offset, RTE_TCP_FIN_FLAG);
		return length;
	}
	if (train->connection->peer.in_udp)
		return add_datagrams(train, chunk, offset, length);
	return send_segments(train->connection, chunk, offset, length);
}
