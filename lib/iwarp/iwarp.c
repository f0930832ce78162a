#include "iwarp/iwarp.h"

#include <string.h>

#include "base/memory.h"

/* Acknowledgements refill a dry pool, and nothing says when. */
#define POOL_RETRY_NS MILLISECOND_NS
/* For empty messages, where it means nothing. Some cards refuse 0. */
#define PLACEHOLDER_STAG 1

#define IWARP_COUNTERS(X)                                                                 \
	X(IWARP_CONNECTIONS, "connections", "plain connections that were set up")         \
	X(IWARP_REJECTED, "rejected", "MPA Requests that were answered with a rejection") \
	X(IWARP_FPDUS_SENT, "fpdus_sent", "FPDUs sent on plain connections")              \
	X(IWARP_FPDUS_RECEIVED, "fpdus_received", "good FPDUs on plain connections")      \
	X(IWARP_TERMINATES_SENT, "terminates_sent", "connections that the peer broke")    \
	X(IWARP_TERMINATES_RECEIVED, "terminates_received", "connections that the peer terminated")

enum {
	IWARP_COUNTERS(COUNTER_ID)
};
static const struct counter_table iwarp_counters = COUNTER_TABLE("iwarp", IWARP_COUNTERS);

struct iwarp {
	struct mpa *mpa; /* NULL once it is gone */
	struct iwarp_config config;
	enum mpa_role role;
	struct rdmap rdmap;
	struct rdmap_work ready; /* an initiator's ready-to-receive message */
	bool awaits_ready_send;
	unsigned int callers; /* events in hand; the last frees it */
	uint64_t send_from_ns;
	struct timer sender;
	uint64_t *counters;
};

static void enter(struct iwarp *iwarp)
{
	iwarp->callers++;
}

static void leave(struct iwarp *iwarp)
{
	if (--iwarp->callers > 0 || iwarp->mpa != NULL)
		return;
	timer_cancel(&iwarp->sender);
	rdmap_release(&iwarp->rdmap);
	free(iwarp);
}

void iwarp_close(struct iwarp *iwarp)
{
	enter(iwarp);
	mpa_close(iwarp->mpa);
	iwarp->mpa = NULL;
	leave(iwarp);
}

static void close_and_report(struct iwarp *iwarp, const char *cause)
{
	iwarp_close(iwarp);
	iwarp->config.handlers->closed(iwarp->config.context, cause);
}

/* RFC 5040 section 5.4. With the pool dry, the peer sees only the close. */
static void terminate(struct iwarp *iwarp, enum iwarp_fault fault, const uint8_t *culprit,
		      size_t length)
{
	struct mpa_train train;
	struct error cause;
	size_t room;

	if (mpa_train_start(&train, iwarp->mpa, RDMAP_TERMINATE_MAX)) {
		uint8_t *ulpdu = mpa_train_next(&train, RDMAP_TERMINATE_MAX, &room);

		mpa_train_add(&train, rdmap_encode_terminate(fault, culprit, length, ulpdu));
		mpa_send(iwarp->mpa, train.mbuf);
	}
	iwarp->counters[IWARP_TERMINATES_SENT]++;
	error_set(&cause, "the peer broke the protocol: %s", iwarp_fault_text(fault));
	close_and_report(iwarp, cause.text);
}

static void send_soon(void *context)
{
	struct iwarp *iwarp = context;

	timer_set_by(&iwarp->sender, MAX(iwarp->send_from_ns, iwarp->sender.timers->now_ns));
}

static void report_completions(struct iwarp *iwarp)
{
	struct rdmap_work *work;

	while (iwarp->mpa != NULL && (work = rdmap_completed(&iwarp->rdmap)) != NULL)
		if (work != &iwarp->ready)
			iwarp->config.handlers->completed(iwarp->config.context, work);
}

static void fill_train(struct iwarp *iwarp, struct mpa_train *train)
{
	for (size_t pending; (pending = rdmap_pending(&iwarp->rdmap)) > 0;) {
		size_t room;
		uint8_t *ulpdu = mpa_train_next(train, MIN(pending, DDP_HEADER_MAX), &room);
		struct rdmap_output output;

		if (ulpdu == NULL || !rdmap_next(&iwarp->rdmap, ulpdu, room, &output))
			return;
		if (output.payload != ulpdu + output.header_length)
			memcpy(ulpdu + output.header_length, output.payload, output.length);
		mpa_train_add(train, output.header_length + output.length);
		iwarp->counters[IWARP_FPDUS_SENT]++;
	}
}

static void send_pending(void *context)
{
	struct iwarp *iwarp = context;
	struct rdmap *rdmap = &iwarp->rdmap;

	while (rdmap->fault == IWARP_OK && rdmap_pending(rdmap) > 0 && mpa_room(iwarp->mpa) > 0) {
		struct mpa_train train;

		if (!mpa_train_start(&train, iwarp->mpa, rdmap_pending(rdmap))) {
			timer_set_after(&iwarp->sender, POOL_RETRY_NS);
			break;
		}
		fill_train(iwarp, &train);
		if (train.mbuf->data_len > 0)
			mpa_send(iwarp->mpa, train.mbuf);
		else
			rte_pktmbuf_free(train.mbuf);
	}
	enter(iwarp);
	if (rdmap->fault != IWARP_OK) {
		uint8_t request[DDP_HEADER_MAX];

		terminate(iwarp, rdmap->fault, request, rdmap_quote_read(rdmap, request));
	}
	report_completions(iwarp);
	leave(iwarp);
}

static void deliver(struct iwarp *iwarp, const struct rdmap_message *message)
{
	if (message->arrived && !iwarp->awaits_ready_send)
		iwarp->config.handlers->message(iwarp->config.context, message);
	iwarp->awaits_ready_send = false;
	report_completions(iwarp);
	if (iwarp->mpa != NULL && rdmap_pending(&iwarp->rdmap) > 0)
		send_soon(iwarp);
}

static void on_terminate(struct iwarp *iwarp, uint16_t code)
{
	struct error cause;

	iwarp->counters[IWARP_TERMINATES_RECEIVED]++;
	error_set(&cause, "the peer terminated the connection with code 0x%04x: %s", code,
		  iwarp_code_text(code));
	close_and_report(iwarp, cause.text);
}

static enum iwarp_fault receive(struct iwarp *iwarp, const struct ddp_segment *segment)
{
	struct rdmap_message message;

	if (segment->opcode == RDMAP_TERMINATE) {
		on_terminate(iwarp, segment->terminate_code);
		return IWARP_OK;
	}
	if (iwarp->awaits_ready_send && (segment->opcode != RDMAP_SEND || !segment->last))
		return MPA_NO_READY_TYPE;

	enum iwarp_fault fault = rdmap_receive(&iwarp->rdmap, segment, &message);

	if (fault == IWARP_OK)
		deliver(iwarp, &message);
	return fault;
}

static void on_received(void *context, const uint8_t *ulpdu, size_t length)
{
	struct iwarp *iwarp = context;
	struct ddp_segment segment;
	enum iwarp_fault fault = ddp_decode(ulpdu, length, &segment);

	iwarp->counters[IWARP_FPDUS_RECEIVED]++;
	enter(iwarp);
	if (fault == IWARP_OK)
		fault = receive(iwarp, &segment);
	if (fault != IWARP_OK)
		terminate(iwarp, fault, ulpdu, length);
	leave(iwarp);
}

static void on_request(struct iwarp *iwarp, const struct mpa_startup *request)
{
	struct mpa_startup reply = mpa_startup_answer(request, &iwarp->config.startup);

	/* That Send uses up a message number, but none of the owner's buffers. */
	iwarp->awaits_ready_send = reply.ready_types == MPA_READY_SEND;
	if (iwarp->awaits_ready_send)
		rdmap_post_buffer(&iwarp->rdmap, NULL, 0);
	iwarp->config.handlers->started(iwarp->config.context, request, &reply);
	if (iwarp->mpa == NULL)
		return;
	mpa_reply(iwarp->mpa, &reply);
	iwarp->counters[reply.rejected ? IWARP_REJECTED : IWARP_CONNECTIONS]++;
	if (reply.rejected)
		close_and_report(iwarp, "the connection was rejected");
}

/* RFC 6581 sections 9.1 and 9.2 */
static enum iwarp_fault accept_reply(struct iwarp *iwarp, const struct mpa_startup *reply)
{
	const struct mpa_startup *request = &iwarp->config.startup;
	unsigned int types = reply->ready_types & request->ready_types;

	if (reply->ord != MPA_DEPTH_UNSTATED && reply->ord > request->ird)
		return MPA_IRD_TOO_SMALL;
	if (reply->peer_to_peer != request->peer_to_peer || (reply->peer_to_peer && types == 0))
		return MPA_NO_READY_TYPE;
	if (!reply->peer_to_peer)
		return IWARP_OK;
	iwarp->ready = (struct rdmap_work){
		.opcode = types & MPA_READY_WRITE  ? RDMAP_WRITE
			  : types & MPA_READY_READ ? RDMAP_READ_REQUEST
						   : RDMAP_SEND,
		.stag = PLACEHOLDER_STAG,
	};
	/* A responder that takes a Read for this has room for one, whatever was agreed. */
	if (iwarp->ready.opcode == RDMAP_READ_REQUEST)
		iwarp->rdmap.ord = MAX(iwarp->rdmap.ord, 1);
	iwarp_post(iwarp, &iwarp->ready);
	return IWARP_OK;
}

static void on_reply(struct iwarp *iwarp, const struct mpa_startup *reply)
{
	iwarp->send_from_ns = iwarp->sender.timers->now_ns + iwarp->config.pause_ns;

	enum iwarp_fault fault = reply->rejected ? IWARP_OK : accept_reply(iwarp, reply);

	if (fault != IWARP_OK) {
		terminate(iwarp, fault, NULL, 0);
		return;
	}
	iwarp->counters[IWARP_CONNECTIONS] += !reply->rejected;
	iwarp->config.handlers->started(iwarp->config.context, reply, NULL);
}

static void on_started(void *context, const struct mpa_startup *peer)
{
	struct iwarp *iwarp = context;

	iwarp->rdmap.ird = iwarp->config.startup.ird;
	iwarp->rdmap.ord = MIN(iwarp->config.startup.ord, peer->ird);
	enter(iwarp);
	if (iwarp->role == MPA_INITIATOR)
		on_reply(iwarp, peer);
	else
		on_request(iwarp, peer);
	leave(iwarp);
}

static void on_broken(void *context, enum iwarp_fault fault)
{
	enter(context);
	terminate(context, fault, NULL, 0);
	leave(context);
}

static void on_closed(void *context, const char *cause)
{
	struct iwarp *iwarp = context;

	enter(iwarp);
	iwarp->mpa = NULL;
	iwarp->config.handlers->closed(iwarp->config.context, cause);
	leave(iwarp);
}

static const struct mpa_handlers mpa_handlers = {
	.started = on_started,
	.received = on_received,
	.writable = send_soon,
	.broken = on_broken,
	.closed = on_closed,
};

static struct iwarp *iwarp_new(struct loop *loop, enum mpa_role role,
			       const struct iwarp_config *config)
{
	struct iwarp *iwarp = NEW(struct iwarp);

	iwarp->config = *config;
	iwarp->role = role;
	iwarp->counters = counters_of(&loop->counters, &iwarp_counters);
	rdmap_init(&iwarp->rdmap, &loop->random);
	timer_init(&iwarp->sender, loop->timers, send_pending, iwarp);
	return iwarp;
}

struct iwarp *iwarp_connect(struct net *net, struct tcp *tcp, const struct tcp_address *to,
			    const struct iwarp_config *config)
{
	struct iwarp *iwarp = iwarp_new(net_loop(net), MPA_INITIATOR, config);

	iwarp->mpa = mpa_connect(net, tcp, to, &config->startup, &mpa_handlers, iwarp);
	return iwarp;
}

struct iwarp *iwarp_accept(struct net *net, struct tcp_connection *connection,
			   const struct iwarp_config *config)
{
	struct iwarp *iwarp = iwarp_new(net_loop(net), MPA_RESPONDER, config);

	iwarp->mpa = mpa_accept(net, connection, &mpa_handlers, iwarp);
	return iwarp;
}

struct stag_table *iwarp_stags(struct iwarp *iwarp)
{
	return &iwarp->rdmap.stags;
}

void iwarp_post(struct iwarp *iwarp, struct rdmap_work *work)
{
	rdmap_post(&iwarp->rdmap, work);
	send_soon(iwarp);
}

void iwarp_post_buffer(struct iwarp *iwarp, void *data, size_t size)
{
	rdmap_post_buffer(&iwarp->rdmap, data, size);
}
