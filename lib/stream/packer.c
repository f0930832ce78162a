/*
 * Packs chunks into records, one to a packet, and records into trains. A payload that fills a
 * record is sealed from where it lies. Smaller chunks are gathered, and share one seal and one CRC.
 */
#include "stream/stream_private.h"

#define NO_BUFFER_RETRY_NS MILLISECOND_NS
#define ACK_SIZE (sizeof(struct chunk_header) + sizeof(rte_be64_t))

static uint8_t *content_of(uint8_t *record)
{
	return record + sizeof(struct record_header);
}

static void seal(struct association *association, size_t clear_length, const uint8_t *plain,
		 size_t length)
{
	struct packer *packer = &association->packer;

	mpa_train_add(&packer->train, record_seal(&association->records, RECORD_RELIABLE,
						  packer->record, clear_length, plain, length));
	packer->record = NULL;
}

static void close_record(struct association *association)
{
	struct packer *packer = &association->packer;

	if (packer->record != NULL && packer->used > 0)
		seal(association, 0, content_of(packer->record), packer->used);
	packer->record = NULL;
}

/* Only the last packet of a train may be short. */
static void close_full_record(struct association *association)
{
	struct packer *packer = &association->packer;

	memset(content_of(packer->record) + packer->used, CHUNK_PADDING,
	       packer->capacity - packer->used);
	packer->used = packer->capacity;
	close_record(association);
}

void packer_flush(struct association *association)
{
	struct packer *packer = &association->packer;

	if (packer->train.mbuf == NULL)
		return;
	close_record(association);
	if (packer->train.mbuf->data_len > 0)
		failover_send(packer->choice.path, packer->train.mbuf);
	else
		rte_pktmbuf_free(packer->train.mbuf);
	packer->train.mbuf = NULL;
	packer->choice.path = NULL;
}

static size_t train_room(const struct packer *packer, const struct demand *demand)
{
	size_t room = packer->choice.room[demand->push];

	if (packer->train.mbuf == NULL || packer->path_limit != demand->path_limit ||
	    (demand->push == PUSH_URGENT && !packer->choice.earliest))
		return 0;
	return room - MIN(room, packer->train.mbuf->data_len);
}

static void wait_for_buffer(struct association *association)
{
	association_count(association, STREAM_NO_BUFFER, 1);
	timer_set_by(&association->work,
		     loop_now_ns(association->streams->loop) + NO_BUFFER_RETRY_NS);
}

static bool choose(struct association *association, const struct demand *demand,
		   struct choice *choice)
{
	packer_flush(association);
	return (demand->push == PUSH_URGENT || failover_has_room(association)) &&
	       scheduler_choose(association, demand, choice);
}

size_t packer_room(struct association *association, const struct demand *demand)
{
	size_t room = train_room(&association->packer, demand);
	struct choice choice;

	if (room > 0)
		return room;
	return choose(association, demand, &choice) ? choice.room[demand->push] : 0;
}

static bool open_train(struct association *association, const struct demand *demand)
{
	struct packer *packer = &association->packer;

	packer->busy |= packer->train.mbuf != NULL;
	if (!choose(association, demand, &packer->choice))
		return false;

	struct mpa *mpa = packer->choice.path->mpa;
	size_t bytes = packer->busy || association->in_turn ? TRAIN_MAX_BYTES
							    : demand->bytes + 2 * RECORD_OVERHEAD;

	/* A slow path and a dry large pool both make do with a small buffer. */
	if (!mpa_train_start(&packer->train, mpa, MIN(bytes, packer->choice.room[demand->push])) &&
	    !mpa_train_start(&packer->train, mpa, 0)) {
		wait_for_buffer(association);
		return false;
	}
	packer->path_limit = demand->path_limit;
	association_wake(association);
	return true;
}

static bool open_record(struct packer *packer, size_t least)
{
	size_t room;

	packer->record = mpa_train_next(&packer->train, least + RECORD_OVERHEAD, &room);
	packer->used = 0;
	packer->capacity = MIN(room - RECORD_OVERHEAD, RECORD_CONTENT_MAX);
	return packer->record != NULL;
}

uint8_t *packer_reserve(struct association *association, const struct demand *demand, size_t *room)
{
	struct packer *packer = &association->packer;
	bool may_go_on = train_room(packer, demand) > 0;

	if (may_go_on && packer->record != NULL && packer->capacity - packer->used < demand->least)
		close_full_record(association);
	if (!may_go_on || (packer->record == NULL && !open_record(packer, demand->least)))
		if (!open_train(association, demand) || !open_record(packer, demand->least))
			return NULL;
	*room = packer->capacity - packer->used;
	return content_of(packer->record) + packer->used;
}

void packer_commit(struct association *association, size_t length, const uint8_t *payload,
		   size_t payload_length)
{
	struct packer *packer = &association->packer;
	uint8_t *place = content_of(packer->record) + packer->used + length;

	if (payload_length > 0 && length + payload_length == packer->capacity) {
		seal(association, length, payload, payload_length);
		return;
	}
	if (payload_length > 0 && payload != place)
		memcpy(place, payload, payload_length);
	packer->used += length + payload_length;
}

static void write_ack(struct association *association, uint8_t *chunk)
{
	rte_be64_t received = rte_cpu_to_be_64(association->records.received);

	chunk_encode(chunk, CHUNK_ACK, 0, 0, sizeof(received));
	memcpy(chunk + sizeof(struct chunk_header), &received, sizeof(received));
	association->announced = association->records.received;
	association->ack_due = false;
}

bool packer_send_ack(struct path *path)
{
	struct association *association = path->association;
	/* Acknowledgements free buffers, so they may take from the reserve. */
	struct rte_mbuf *mbuf = pool_take_urgent(net_pools(path->streams->net));
	struct mpa_framing framing = {.crc = true};

	if (mbuf == NULL)
		return false;

	uint8_t *fpdu = rte_pktmbuf_mtod(mbuf, uint8_t *);
	uint8_t *record = fpdu + MPA_LENGTH_SIZE;

	write_ack(association, content_of(record));

	size_t length = record_seal(&association->records, RECORD_TRANSIENT, record, 0,
				    content_of(record), ACK_SIZE);

	rte_pktmbuf_append(mbuf, mpa_frame(&framing, fpdu, length));
	path_send(path, mbuf);
	return true;
}

void packer_finish(struct association *association)
{
	static const struct demand ack = {.push = PUSH_URGENT, .bytes = ACK_SIZE};
	struct packer *packer = &association->packer;
	struct choice choice;

	if (packer->record != NULL && packer->capacity - packer->used >= ACK_SIZE &&
	    (association->ack_due || association->announced != association->records.received)) {
		write_ack(association, content_of(packer->record) + packer->used);
		packer->used += ACK_SIZE;
	}
	packer_flush(association);
	packer->busy = false;
	if (association->ack_due && scheduler_choose(association, &ack, &choice) &&
	    !packer_send_ack(choice.path))
		wait_for_buffer(association);
}
