#include "iwarp/mpa.h"

#include <string.h>

#include "base/memory.h"

/* RFC 5044 section 7.1.2, rule 10. It covers TCP's handshake too, with a few lost SYNs. */
#define STARTUP_TIMEOUT_NS (10 * SECOND_NS)
/* Length fields, pads, CRCs and markers, for as many FPDUs as a small buffer holds segments. */
#define SMALL_FRAMING_BYTES 64

enum mpa_state {
	MPA_AWAIT_STARTUP,
	MPA_AWAIT_ANSWER,     /* of our owner, to the Request */
	MPA_AWAIT_FIRST_FPDU, /* RFC 5044 section 7.1.2, rule 4 */
	MPA_RUNNING,
};

struct mpa {
	struct tcp_connection *tcp; /* NULL once it is gone */
	struct pools *pools;
	const struct mpa_handlers *handlers;
	void *context;
	enum mpa_role role;
	enum mpa_state state;
	bool in_handler; /* so it is freed only on the way out */
	struct mpa_framing sending;
	struct mpa_deframer deframer;
	struct timer timer;
	const char *failure;		   /* what the timer reports */
	struct mpa_startup_parser *parser; /* until the peer's frame is whole */
	struct mpa_startup *request;	   /* until TCP has connected */
};

static void free_if_gone(struct mpa *mpa)
{
	if (mpa->tcp != NULL || mpa->in_handler)
		return;
	timer_cancel(&mpa->timer);
	mpa_deframer_release(&mpa->deframer);
	free(mpa->parser);
	free(mpa->request);
	free(mpa);
}

static void end(struct mpa *mpa, void (*end_tcp)(struct tcp_connection *))
{
	end_tcp(mpa->tcp);
	mpa->tcp = NULL;
	free_if_gone(mpa);
}

void mpa_close(struct mpa *mpa)
{
	end(mpa, tcp_close);
}

void mpa_abort(struct mpa *mpa)
{
	end(mpa, tcp_abort);
}

/* Without a cause it closes in order. */
static void end_and_report(struct mpa *mpa, const char *cause)
{
	const struct mpa_handlers *handlers = mpa->handlers;
	void *context = mpa->context;

	end(mpa, cause == NULL ? tcp_close : tcp_abort);
	handlers->closed(context, cause);
}

static void on_timer(void *context)
{
	struct mpa *mpa = context;

	end_and_report(mpa, mpa->failure);
}

/* Notes what our own Request or Reply asks for, and sends it. */
static void send_startup(struct mpa *mpa, const struct mpa_startup *startup)
{
	struct rte_mbuf *mbuf = pool_take(mpa->pools, MPA_STARTUP_MAX);

	mpa->deframer.framing.markers = startup->markers;
	mpa->deframer.framing.crc |= startup->crc;
	mpa->sending.crc |= startup->crc;
	if (mbuf == NULL) {
		mpa->failure = "no packet buffer was free for the MPA start-up";
		timer_set_now(&mpa->timer);
		return;
	}
	rte_pktmbuf_append(
		mbuf, mpa_startup_encode(startup, mpa->role, rte_pktmbuf_mtod(mbuf, uint8_t *)));
	tcp_write(mpa->tcp, mbuf);
}

static void on_startup(struct mpa *mpa, const struct mpa_startup *peer)
{
	free(mpa->parser);
	mpa->parser = NULL;
	mpa->sending.markers = peer->markers;
	mpa->sending.crc |= peer->crc;
	mpa->deframer.framing.crc |= peer->crc;
	mpa->state = MPA_AWAIT_ANSWER;
	if (mpa->role == MPA_INITIATOR && !peer->rejected) {
		mpa->state = MPA_RUNNING;
		timer_cancel(&mpa->timer);
	}
	mpa->handlers->started(mpa->context, peer);
	if (mpa->tcp != NULL && peer->rejected)
		end_and_report(mpa, "the peer rejected the connection");
}

static void receive_startup(struct mpa *mpa, struct reader *input)
{
	enum mpa_role sender = mpa->role == MPA_INITIATOR ? MPA_RESPONDER : MPA_INITIATOR;
	struct mpa_startup peer;
	struct error error;

	switch (mpa_startup_parse(mpa->parser, sender, input, &peer, &error)) {
	case MPA_STARTUP_PARTIAL:
		break;
	case MPA_STARTUP_WHOLE:
		on_startup(mpa, &peer);
		break;
	case MPA_STARTUP_FOREIGN:
	case MPA_STARTUP_INVALID:
		end_and_report(mpa, error.text);
		break;
	}
}

static void on_writable(void *context)
{
	struct mpa *mpa = context;

	if (mpa_room(mpa) > 0)
		mpa->handlers->writable(mpa->context);
}

static void receive_fpdus(struct mpa *mpa, struct reader *input)
{
	struct reader ulpdu;

	while (mpa->tcp != NULL && mpa_deframe(&mpa->deframer, input, &ulpdu)) {
		bool first = mpa->state == MPA_AWAIT_FIRST_FPDU;

		mpa->state = MPA_RUNNING;
		mpa->handlers->received(mpa->context, ulpdu.data, ulpdu.left);
		if (unlikely(first) && mpa->tcp != NULL)
			on_writable(mpa);
	}
	if (likely(mpa->deframer.fault == IWARP_OK))
		return;
	/* A responder may send no FPDU, so no Terminate, until it has had a good one. */
	if (mpa->handlers->broken != NULL && mpa->state == MPA_RUNNING)
		mpa->handlers->broken(mpa->context, mpa->deframer.fault);
	else
		end_and_report(mpa, iwarp_fault_text(mpa->deframer.fault));
}

static void on_received(void *context, const uint8_t *data, size_t length)
{
	struct mpa *mpa = context;
	struct reader input = reader_of(data, length);

	mpa->in_handler = true;
	if (unlikely(mpa->state == MPA_AWAIT_STARTUP))
		receive_startup(mpa, &input);
	if (mpa->tcp != NULL && input.left > 0 && mpa->deframer.fault == IWARP_OK) {
		if (unlikely(mpa->state == MPA_AWAIT_ANSWER))
			end_and_report(mpa, "the peer sent data before the MPA Reply");
		else
			receive_fpdus(mpa, &input);
	}
	mpa->in_handler = false;
	free_if_gone(mpa);
}

static void on_connected(void *context)
{
	struct mpa *mpa = context;

	send_startup(mpa, mpa->request);
	free(mpa->request);
	mpa->request = NULL;
}

static void on_finished(void *context)
{
	struct mpa *mpa = context;

	if (mpa->state == MPA_AWAIT_STARTUP)
		end_and_report(mpa, "the peer closed the connection during the MPA start-up");
	else if (mpa->deframer.buffered > 0)
		end_and_report(mpa, "the peer closed the connection in the middle of an FPDU");
	else
		end_and_report(mpa, NULL);
}

static void on_closed(void *context, const char *cause)
{
	struct mpa *mpa = context;

	mpa->tcp = NULL;
	mpa->handlers->closed(mpa->context, cause);
	free_if_gone(mpa);
}

static const struct tcp_handlers tcp_handlers = {
	.connected = on_connected,
	.received = on_received,
	.writable = on_writable,
	.finished = on_finished,
	.closed = on_closed,
};

/* Hands the connection to another owner. */
static void mpa_adopt(struct mpa *mpa, const struct mpa_handlers *handlers, void *context)
{
	mpa->handlers = handlers;
	mpa->context = context;
}

static struct mpa *mpa_new(struct net *net, enum mpa_role role, const struct mpa_handlers *handlers,
			   void *context)
{
	struct mpa *mpa = NEW(struct mpa);

	mpa->pools = net_pools(net);
	mpa->role = role;
	mpa->parser = NEW(struct mpa_startup_parser);
	mpa->failure = "the MPA start-up timed out";
	mpa_adopt(mpa, handlers, context);
	timer_init(&mpa->timer, net_loop(net)->timers, on_timer, mpa);
	timer_set_after(&mpa->timer, STARTUP_TIMEOUT_NS);
	return mpa;
}

struct mpa *mpa_connect(struct net *net, struct tcp *tcp, const struct tcp_address *to,
			const struct mpa_startup *request, const struct mpa_handlers *handlers,
			void *context)
{
	struct mpa *mpa = mpa_new(net, MPA_INITIATOR, handlers, context);

	mpa->request = memory_copy(request, sizeof(*request));
	mpa->tcp = tcp_connect(tcp, to, &tcp_handlers, mpa);
	return mpa;
}

struct mpa *mpa_accept(struct net *net, struct tcp_connection *connection,
		       const struct mpa_handlers *handlers, void *context)
{
	struct mpa *mpa = mpa_new(net, MPA_RESPONDER, handlers, context);

	mpa->tcp = connection;
	tcp_adopt(connection, &tcp_handlers, mpa);
	return mpa;
}

void mpa_reply(struct mpa *mpa, const struct mpa_startup *reply)
{
	mpa->state = MPA_AWAIT_FIRST_FPDU;
	timer_cancel(&mpa->timer);
	send_startup(mpa, reply);
}

size_t mpa_room(const struct mpa *mpa)
{
	return mpa->state == MPA_RUNNING ? tcp_room(mpa->tcp) : 0;
}

struct tcp_connection *mpa_tcp(const struct mpa *mpa)
{
	return mpa->tcp;
}

bool mpa_train_start(struct mpa_train *train, struct mpa *mpa, size_t bytes)
{
	size_t mss = tcp_mss(mpa->tcp);
	size_t longest = MIN(TRAIN_MAX_BYTES, TRAIN_MAX_PACKETS * mss);
	size_t end = bytes <= POOL_SMALL_ROOM - SMALL_FRAMING_BYTES ? POOL_SMALL_ROOM
		     : longest < mss				    ? longest
								    : longest - longest % mss;

	*train = (struct mpa_train){
		.mbuf = pool_take(mpa->pools, end),
		.framing = &mpa->sending,
		.mss = mss,
		.segment_end = MIN(mss, end),
		.end = end,
	};
	return train->mbuf != NULL;
}

uint8_t *mpa_train_next(struct mpa_train *train, size_t least, size_t *room)
{
	size_t used = train->mbuf->data_len;

	for (;;) {
		size_t space = train->segment_end - used;

		*room = mpa_frame_room(train->framing, space);
		if (*room >= MAX(least, 1))
			return rte_pktmbuf_mtod_offset(train->mbuf, uint8_t *,
						       used + MPA_LENGTH_SIZE);
		/* What fits in no segment at all has to straddle (RFC 5044 section 4.5). */
		if (train->segment_end == train->end || (space > 0 && space < train->mss))
			return NULL;
		train->segment_end = MIN(train->segment_end + train->mss, train->end);
	}
}

void mpa_train_stretch(struct mpa_train *train, size_t length)
{
	size_t end = train->mbuf->data_len + mpa_frame_size(train->framing, length);

	train->segment_end = MIN(roundup(end, train->mss), train->end);
}

void mpa_train_add(struct mpa_train *train, size_t length)
{
	struct rte_mbuf *mbuf = train->mbuf;

	mbuf->data_len += mpa_frame(
		train->framing, rte_pktmbuf_mtod_offset(mbuf, uint8_t *, mbuf->data_len), length);
	mbuf->pkt_len = mbuf->data_len;
}

void mpa_send(struct mpa *mpa, struct rte_mbuf *fpdus)
{
	tcp_write(mpa->tcp, fpdus);
}
