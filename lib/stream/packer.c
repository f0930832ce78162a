/*
 * Packs chunks into records, and records into trains. A record runs across the packets of its
 * train, because a seal, a CRC and 60 bytes of headers for each packet cost more than its payload.
 * A large payload is sealed from where it lies. Smaller chunks are gathered, and share a record.
 */
#include "stream/stream_private.h"

#define NO_BUFFER_RETRY_NS MILLISECOND_NS
#define ACK_SIZE (sizeof(struct chunk_header) + sizeof(rte_be64_t))
#define GATHERED_MAX 4096 /* up to here a copy costs less than a record of its own */
/* With the most that MPA adds. */
#define FRAMED_OVERHEAD (RECORD_OVERHEAD + MPA_LENGTH_SIZE + 3 + MPA_CRC_SIZE)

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
	packer->used = 0;
}

static void close_record(struct association *association)
{
	struct packer *packer = &association->packer;

	if (packer->record != NULL && packer->used > 0)
		seal(association, 0, content_of(packer->record), packer->used);
	packer->record = NULL;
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

/* How much more content the train in hand takes; 0 if that is too little for the demand. */
static size_t train_room(const struct packer *packer, const struct demand *demand)
{
	size_t room = packer->choice.room[demand->push];

	if (packer->train.mbuf == NULL || packer->path_limit != demand->path_limit ||
	    (demand->push == PUSH_URGENT && !packer->choice.earliest))
		return 0;

	size_t taken = packer->train.mbuf->data_len + packer->used + FRAMED_OVERHEAD;

	return room >= taken + demand->least ? room - taken : 0;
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
	if (association->local)
		return local_room(association, demand);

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
	/* Only the last packet of a train may be short, so one that is begun is filled. */
	for (size_t push = 0; push < PUSH_KINDS; push++)
		packer->choice.room[push] = roundup(packer->choice.room[push], packer->train.mss);
	packer->path_limit = demand->path_limit;
	association_wake(association);
	return true;
}

static bool open_record(struct packer *packer, const struct demand *demand)
{
	size_t content = MAX(train_room(packer, demand), demand->least);
	size_t room;

	mpa_train_stretch(&packer->train, MIN(content, RECORD_CONTENT_MAX) + RECORD_OVERHEAD);
	packer->record = mpa_train_next(&packer->train, demand->least + RECORD_OVERHEAD, &room);
	packer->capacity = MIN(room - RECORD_OVERHEAD, RECORD_CONTENT_MAX);
	return packer->record != NULL;
}

uint8_t *packer_reserve(struct association *association, const struct demand *demand, size_t *room)
{
	if (association->local)
		return local_reserve(association, demand, room);

	struct packer *packer = &association->packer;
	bool may_go_on = train_room(packer, demand) > 0;

	if (demand->bytes > GATHERED_MAX || packer->capacity - packer->used < demand->least)
		close_record(association);
	if (!may_go_on || (packer->record == NULL && !open_record(packer, demand)))
		if (!open_train(association, demand) || !open_record(packer, demand))
			return NULL;
	*room = packer->capacity - packer->used;
	return content_of(packer->record) + packer->used;
}

void packer_commit(struct association *association, size_t length, const uint8_t *payload,
		   size_t payload_length)
{
	if (association->local) {
		local_commit(association, length, payload, payload_length);
		return;
	}

	struct packer *packer = &association->packer;
	uint8_t *place = content_of(packer->record) + packer->used + length;

	if (packer->used == 0 && payload_length > GATHERED_MAX) {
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
	association->unannounced_bytes = 0;
	association->ack_due = false;
}

bool packer_send_ack(struct path *path)
{
	struct association *association = path->association;
	/* Acknowledgements free buffers, so they may take from the reserve. */
	struct rte_mbuf *mbuf = pool_take_urgent_to_keep(net_pools(path->streams->net));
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
	local_flush(association);
	packer_flush(association);
	packer->busy = false;
	if (association->ack_due && scheduler_choose(association, &ack, &choice) &&
	    !packer_send_ack(choice.path))
		wait_for_buffer(association);
}
