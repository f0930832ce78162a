#include "transfer/send.h"

#include <stdio.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "store/file.h"
#include "transfer/description.h"
#include "transfer/disk_store.h"
#include "transfer/pace_account.h"
#include "transfer/report.h"
#include "transfer/tally.h"

/* Three are the rule. The others are for members that restart, or whose files change meanwhile. */
#define ROUNDS_MAX 12
/* A member that has restarted may reset its streams a moment before its hello is accepted. */
#define RETURN_WAIT_NS (200 * MILLISECOND_NS)

struct sending {
	struct transfer transfer;
	struct transfer_request request; /* without its lists */
	struct pull_address pull;
	struct disk_store source;
	struct neighbour_watch watch;
	struct chore chore;
	struct tally tally;
	struct shipment *shipment;
	bool is_planned; /* another round of this shipment */
	unsigned int rounds;
	atomic_bool cancelled;
	struct error cancel_cause;
	/* The round in hand. */
	struct cast *cast;
	unsigned int awaited; /* of the cast's `done` and its release of the source */
	struct timer return_wait;
	struct description description;
	uint64_t earlier_bytes; /* of a pipe's segments */
	bool has_moved;		/* some round had data */
	struct pace_account pace;
};

static void go_on(struct transfer *transfer);

static struct sending *sending_of(const struct transfer *transfer)
{
	return CONTAINER_OF(transfer, struct sending, transfer);
}

/* ---- On the disk executor ---- */

static bool read_source(struct disk_store *source, struct cast_io *io)
{
	return shipment_read(sending_of(source->transfer)->shipment, io->offset, io->data,
			     io->length, &source->error);
}

static void load(struct transfer *transfer)
{
	struct sending *sending = sending_of(transfer);
	struct disk_watch watch = disk_watch_begin();

	sending->shipment =
		shipment_new(sending->request.agent, transfer->transfers->setup.state,
			     sending->request.dry_run, &sending->cancelled, &sending->source.error);
	disk_watch_end(&sending->source, watch);
	sending->source.failed = sending->shipment == NULL;
	if (!sending->source.failed && transfer->transfers->setup.simulated)
		shipment_await_settled(sending->shipment);
	sending->is_planned = true;
	sending->rounds = 0;
}

static void plan(struct transfer *transfer)
{
	struct sending *sending = sending_of(transfer);
	struct disk_watch watch = disk_watch_begin();

	sending->source.failed =
		!shipment_plan(sending->shipment, &sending->tally.needs, &sending->source.error);
	disk_watch_end(&sending->source, watch);
	sending->is_planned = true;
}

static void review(struct transfer *transfer)
{
	struct sending *sending = sending_of(transfer);

	tally_review(&sending->tally, sending->shipment);
	pace_charge_round(&sending->pace, sending->tally.strain, !sending->description.comparing);
	sending->is_planned = false;
}

static void end_manifest(struct transfer *transfer)
{
	struct sending *sending = sending_of(transfer);

	tally_end_manifest(&sending->tally, sending->shipment);
	shipment_free(sending->shipment);
	sending->shipment = NULL;
	if (tally_count_active(&sending->tally) > 0 && !sending->source.failed)
		load(transfer);
}

/* ---- On the lcore ---- */

static const char *fault_of(const struct sending *sending)
{
	if (sending->cancelled)
		return sending->cancel_cause.text;
	return sending->source.failed ? sending->source.error.text : NULL;
}

static void conclude(struct sending *sending)
{
	struct transfer_report *report = &sending->tally.report;
	struct transfer_request request = sending->request;

	report->elapsed_ns = transfer_elapsed_ns(&sending->transfer);
	report->pace = pace_verdict(&sending->pace);

	struct transfer_report *packed = report_pack(report);

	neighbours_unwatch(sending->transfer.transfers->setup.neighbours, &sending->watch);
	transfer_end(&sending->transfer);
	close_fd(&sending->request.agent);
	tally_release(&sending->tally);
	free(sending);
	request.done(request.context, packed);
}

static void end_round(struct sending *sending)
{
	if (--sending->awaited == 0)
		chore_start(&sending->chore, &sending->transfer, review, go_on);
}

static void release_source(struct cast_store *store)
{
	end_round(CONTAINER_OF(store, struct sending, source.store));
}

static void end_return_wait(void *context)
{
	end_round(context);
}

static bool lost_any(const struct cast_result *results, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (results[i].outcome == CAST_UNREACHABLE)
			return true;
	return false;
}

static void round_done(void *context, const struct cast_result *results,
		       const struct cast_progress *progress)
{
	struct sending *sending = context;

	sending->cast = NULL;
	tally_take(&sending->tally, results);
	pace_end_round(&sending->pace, &sending->source, progress);
	if (!sending->description.comparing) {
		if (!sending->has_moved || progress->route == CAST_BY_FALLBACK)
			sending->tally.report.route = progress->route;
		sending->has_moved = true;
	}
	if (sending->description.comparing || !lost_any(results, progress->members)) {
		end_round(sending);
		return;
	}
	timer_init(&sending->return_wait, net_loop(sending->transfer.transfers->setup.net)->timers,
		   end_return_wait, sending);
	timer_set_after(&sending->return_wait, RETURN_WAIT_NS);
}

static void describe_round(struct sending *sending, struct writer *writer)
{
	const struct parcel *parcel = &sending->shipment->parcel;
	const struct manifest *manifest = &parcel->manifest;

	sending->description = (struct description){
		.head_length = parcel->head.length,
		.pull_token = sending->pull.token,
		.comparing = parcel->span_count == 0,
		.open_ended = manifest->series.id != 0,
	};
	(void)snprintf(sending->description.label, sizeof(sending->description.label), "%s",
		       manifest->entries[manifest_first_item(manifest)].name);
	sending->earlier_bytes = manifest->series.offset;
	description_encode(&sending->description, writer);
}

static void start_round(struct sending *sending)
{
	const char **members = tally_active(&sending->tally);
	struct transfers *transfers = sending->transfer.transfers;
	struct writer description = {0};

	describe_round(sending, &description);
	sending->rounds++;
	sending->awaited = 2;
	pace_begin_round(&sending->pace, &sending->source);
	sending->cast = cast_start(transfers->casts,
				   &(struct cast_request){
					   .service = CAST_SERVICE_TRANSFER,
					   .members = members,
					   .member_count = tally_count_active(&sending->tally),
					   .description = description.data,
					   .description_length = description.length,
					   .source = &sending->source.store,
					   .length = sending->shipment->parcel.length,
					   .home = sending->pull.home,
					   .fanout = sending->request.fanout,
					   .max_rate_bps = sending->request.max_rate_bps,
					   .unicast = sending->request.unicast,
					   .done = round_done,
					   .context = sending,
				   });
	free(description.data);
	free(members);
}

/* A dry run ends where data would begin. */
static bool has_more_to_do(const struct sending *sending)
{
	return tally_count_active(&sending->tally) > 0 &&
	       !(sending->request.dry_run && sending->is_planned && sending->rounds > 0 &&
		 !sending->shipment->comparing);
}

static void go_on(struct transfer *transfer)
{
	struct sending *sending = sending_of(transfer);
	struct tally *tally = &sending->tally;
	const char *fault = fault_of(sending);

	if (fault != NULL)
		tally_abort(tally, fault);
	else if (sending->rounds == ROUNDS_MAX)
		tally_fail_active(tally, "its copy keeps changing, or keeps arriving damaged");
	else if (!sending->is_planned && !sending->request.dry_run)
		tally_readmit(tally, transfer->transfers->setup.neighbours);
	if (sending->shipment == NULL)
		conclude(sending);
	else if (!has_more_to_do(sending))
		chore_start(&sending->chore, transfer, end_manifest, go_on);
	else if (!sending->is_planned)
		chore_start(&sending->chore, transfer, plan, go_on);
	else
		start_round(sending);
}

static void cancel(struct transfer *transfer, const char *cause)
{
	struct sending *sending = sending_of(transfer);

	if (sending->cancelled)
		return;
	error_set(&sending->cancel_cause, "%s", cause);
	sending->cancelled = true;
	shutdown(sending->request.agent, SHUT_RDWR); /* the disk executor may be waiting for it */
	if (sending->cast != NULL)
		cast_cancel(sending->cast, cause);
}

static void show(const struct transfer *transfer, struct transfer_progress *progress)
{
	const struct sending *sending = sending_of(transfer);

	description_show(&sending->description, progress);
	if (sending->cast != NULL)
		progress->cast = cast_progress(sending->cast);
	else
		progress->comparing = !progress->open_ended;
	progress->cast.length += sending->earlier_bytes;
	progress->cast.done += sending->earlier_bytes;
}

static void neighbour_changed(struct neighbour_watch *watch, const struct neighbour *neighbour,
			      bool present)
{
	if (present)
		tally_note_return(&CONTAINER_OF(watch, struct sending, watch)->tally,
				  neighbour->name);
}

struct transfer *send_start(struct transfers *transfers, const struct transfer_request *request,
			    struct pull_address pull)
{
	static const struct transfer_kind kind = {cancel, show};
	struct sending *sending = NEW(struct sending);
	const char *refusal = transfers_refusal(transfers);

	transfer_begin(&sending->transfer, transfers, &kind);
	sending->transfer.listed = true;
	sending->request = *request;
	sending->pull = pull;
	if (pull.token == 0) /* spreads the casts over the members' lcores */
		sending->pull.home = (uint8_t)random_u64(&transfers->loop->random);
	tally_init(&sending->tally, request->members, request->member_count);
	disk_store_init(&sending->source, &sending->transfer);
	sending->source.read = read_source;
	sending->source.store.release = release_source;
	sending->watch.changed = neighbour_changed;
	neighbours_watch(transfers->setup.neighbours, &sending->watch);
	if (refusal != NULL)
		cancel(&sending->transfer, refusal);
	chore_start(&sending->chore, &sending->transfer, load, go_on);
	return &sending->transfer;
}
