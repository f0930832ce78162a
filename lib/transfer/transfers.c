/* The transfers of one lcore, and the expiry of abandoned staging. */
#include "base/memory.h"
#include "transfer/pull.h"
#include "transfer/send.h"
#include "transfer/sink.h"

#define FIRST_EXPIRY_NS (2 * SECOND_NS) /* out of the way of the start */
#define EXPIRY_PERIOD_NS (SECOND_NS * 60 * 60)

struct expiry {
	struct transfer transfer;
	struct chore chore;
};

void transfer_begin(struct transfer *transfer, struct transfers *transfers,
		    const struct transfer_kind *kind)
{
	transfer->kind = kind;
	transfer->transfers = transfers;
	transfer->disk = transfers->setup.disks->open(transfers->setup.disks);
	transfer->inbox = transfers->inbox;
	if (transfers->inbox.path != NULL)
		transfer->inbox.path = string_copy(transfers->inbox.path);
	transfer->started_ns = loop_now_ns(transfers->loop);
	TAILQ_INSERT_TAIL(&transfers->all, transfer, link);
	transfers->count++;
}

void transfer_end(struct transfer *transfer)
{
	struct transfers *transfers = transfer->transfers;

	transfers->setup.disks->close(transfers->setup.disks, transfer->disk);
	free((char *)transfer->inbox.path);
	TAILQ_REMOVE(&transfers->all, transfer, link);
	transfers->count--;
}

uint64_t transfer_elapsed_ns(const struct transfer *transfer)
{
	return loop_now_ns(transfer->transfers->loop) - transfer->started_ns;
}

const char *transfers_refusal(const struct transfers *transfers)
{
	if (transfers->stopped == NULL && transfers->count >= TRANSFERS_MAX)
		return "the node has too many transfers at once: try again later";
	return transfers->stopped;
}

struct transfer *transfers_find_pull(const struct transfers *transfers,
				     const struct transfer_kind *kind, uint64_t token)
{
	struct transfer *transfer;

	TAILQ_FOREACH(transfer, &transfers->all, link)
		if (transfer->kind == kind && transfer->pull_token == token)
			break;
	return transfer;
}

static void follow_up(struct task *task)
{
	struct chore *chore = CONTAINER_OF(task, struct chore, task);

	chore->then(chore->transfer);
}

static void do_work(struct task *task)
{
	struct chore *chore = CONTAINER_OF(task, struct chore, task);

	chore->work(chore->transfer);
	task_post(chore->transfer->transfers->loop->executor, task, follow_up);
}

void chore_start(struct chore *chore, struct transfer *transfer, void (*work)(struct transfer *),
		 void (*then)(struct transfer *))
{
	*chore = (struct chore){.transfer = transfer, .work = work, .then = then};
	task_post(transfer->disk, &chore->task, do_work);
}

static void expire(struct transfer *transfer)
{
	inbox_expire(&transfer->inbox);
}

static void expired(struct transfer *transfer)
{
	transfer_end(transfer);
	free(CONTAINER_OF(transfer, struct expiry, transfer));
}

static void start_expiry(void *context)
{
	static const struct transfer_kind kind;
	struct transfers *transfers = context;
	struct expiry *expiry = NEW(struct expiry);

	timer_set_after(&transfers->expiry, EXPIRY_PERIOD_NS);
	transfer_begin(&expiry->transfer, transfers, &kind);
	chore_start(&expiry->chore, &expiry->transfer, expire, expired);
}

struct transfers *transfers_new(const struct transfers_setup *setup)
{
	struct transfers *transfers = NEW(struct transfers);

	transfers->setup = *setup;
	transfers->loop = net_loop(setup->net);
	transfers->inbox = (struct inbox){
		.path = setup->inbox,
		.node = neighbours_own_name(setup->neighbours),
		.mode = setup->inbox_mode,
		.state = setup->state,
		.skip_sync = setup->skip_sync,
	};
	TAILQ_INIT(&transfers->all);
	transfers->casts = casts_new(setup->net, setup->neighbours, setup->streams, setup->routes);
	casts_serve(transfers->casts, CAST_SERVICE_TRANSFER, sink_accept, transfers);
	streams_serve(setup->streams, SERVICE_TRANSFER, pull_accept, transfers);
	timer_init(&transfers->expiry, transfers->loop->timers, start_expiry, transfers);
	if (setup->inbox != NULL && net_lcore(setup->net) == 0)
		timer_set_after(&transfers->expiry, FIRST_EXPIRY_NS);
	return transfers;
}

struct casts *transfers_casts(const struct transfers *transfers)
{
	return transfers->casts;
}

void transfers_move_inbox(struct transfers *transfers, const char *path, int mode)
{
	transfers->inbox.path = path;
	transfers->inbox.mode = mode;
}

void transfers_stop(struct transfers *transfers, const char *cause)
{
	struct transfer *transfer;

	if (transfers->stopped == NULL)
		transfers->stopped = string_copy(cause);
	timer_cancel(&transfers->expiry);
	TAILQ_FOREACH(transfer, &transfers->all, link)
		transfer_cancel(transfer, cause);
	casts_stop(transfers->casts, cause);
}

bool transfers_idle(const struct transfers *transfers)
{
	return transfers->count == 0 && casts_idle(transfers->casts);
}

void transfers_free(struct transfers *transfers)
{
	timer_cancel(&transfers->expiry);
	streams_serve(transfers->setup.streams, SERVICE_TRANSFER, NULL, NULL);
	casts_free(transfers->casts);
	free(transfers->stopped);
	free(transfers);
}

struct transfer *transfer_start(struct transfers *transfers, const struct transfer_request *request)
{
	if (request->pull != NULL)
		return pull_start(transfers, request);
	return send_start(transfers, request, (struct pull_address){0});
}

void transfer_cancel(struct transfer *transfer, const char *cause)
{
	if (transfer->kind->cancel != NULL)
		transfer->kind->cancel(transfer, cause);
}

struct transfer_progress transfer_progress(const struct transfer *transfer)
{
	struct transfer_progress progress = {.elapsed_ns = transfer_elapsed_ns(transfer)};

	transfer->kind->progress(transfer, &progress);
	return progress;
}

struct transfer_progress *transfers_list(const struct transfers *transfers, size_t *count)
{
	struct transfer_progress *list = NEW_ARRAY(struct transfer_progress, transfers->count);
	const struct transfer *transfer;

	*count = 0;
	TAILQ_FOREACH(transfer, &transfers->all, link)
		if (transfer->listed)
			list[(*count)++] = transfer_progress(transfer);
	return list;
}
