#include "transfer/pull.h"

#include <stdio.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "store/file.h"
#include "store/parcel.h"
#include "transfer/report.h"
#include "transfer/sink.h"

struct asker {
	struct transfer transfer;
	struct transfer_request request; /* without its lists */
	char label[TRANSFER_LABEL_SIZE];
	struct stream *stream; /* NULL once the outcome is known */
	struct transfer_report report;
	size_t move_capacity;
	struct chore chore;
};

static struct asker *asker_of(const struct transfer *transfer)
{
	return CONTAINER_OF(transfer, struct asker, transfer);
}

/* It also frees a sink that still waits for the agent. */
static void dismiss_agent(struct transfer *transfer)
{
	shutdown(asker_of(transfer)->request.agent, SHUT_RDWR);
}

static void conclude(struct transfer *transfer)
{
	struct asker *asker = asker_of(transfer);
	struct transfer_request request = asker->request;

	asker->report.elapsed_ns = transfer_elapsed_ns(transfer);

	struct transfer_report *packed = report_pack(&asker->report);

	transfer_end(transfer);
	close_fd(&asker->request.agent);
	report_release(&asker->report);
	free(asker);
	request.done(request.context, packed);
}

static void end(struct asker *asker)
{
	asker->stream = NULL;
	chore_start(&asker->chore, &asker->transfer, dismiss_agent, conclude);
}

static void cancel(struct transfer *transfer, const char *cause)
{
	struct asker *asker = asker_of(transfer);

	if (asker->stream == NULL)
		return;
	stream_abort(asker->stream, cause);
	asker->report.error = string_copy(cause);
	result_set_status(asker->report.results, TRANSFER_FAILED, cause);
	end(asker);
}

static char *read_text(struct reader *reader)
{
	char text[2 * PATH_MAX];

	read_string(reader, text, sizeof(text));
	return string_copy(text);
}

static void take_move(struct asker *asker, struct reader *reader)
{
	struct transfer_report *report = &asker->report;

	RESERVE(report->moves, asker->move_capacity, report->move_count + 1);
	report->moves[report->move_count].path = read_text(reader);
	report->moves[report->move_count++].bytes = read_u64(reader);
}

static void take_report(struct transfer_report *report, struct reader *reader)
{
	struct transfer_result *result = report->results;

	result->status = read_u8(reader) != 0 ? TRANSFER_OK : TRANSFER_FAILED;
	*(result->status == TRANSFER_OK ? &result->path : &result->error) = read_text(reader);
	result->changed = read_u8(reader) != 0;
	result->lacked_bytes = read_u64(reader);
	report->files = read_u64(reader);
	report->bytes = read_u64(reader);
	report->sent_bytes = read_u64(reader);
	report->route = CAST_BY_RELAY;

	unsigned int pace = read_u8(reader);

	report->pace = MIN(pace, PACE_RECEIVER_DISK);
}

static void take_message(void *context, const uint8_t *data, size_t length)
{
	struct asker *asker = context;
	struct reader reader = reader_of(data, length);
	bool is_report = read_u8(&reader) == PULL_REPORT;

	if (is_report)
		take_report(&asker->report, &reader);
	else
		take_move(asker, &reader);
	if (!reader_done(&reader) || asker->report.move_count > ENTRIES_MAX) {
		cancel(&asker->transfer, "the node's report is malformed");
	} else if (is_report) {
		stream_close(asker->stream);
		end(asker);
	}
}

static void closed(void *context, const char *cause)
{
	struct asker *asker = context;

	result_set_status(asker->report.results, TRANSFER_UNREACHABLE,
			  cause != NULL ? cause : "it ended the pull without a result");
	end(asker);
}

static void show(const struct transfer *transfer, struct transfer_progress *progress)
{
	const struct asker *asker = asker_of(transfer);
	const struct transfer *sink =
		transfers_find_pull(transfer->transfers, &sink_kind, transfer->pull_token);

	progress->comparing = true;
	memcpy(progress->label, asker->label, sizeof(progress->label));
	(void)snprintf(progress->sender, sizeof(progress->sender), "%s",
		       asker->report.results->node);
	if (sink != NULL)
		sink_kind.progress(sink, progress);
}

static const struct transfer_kind asker_kind = {cancel, show};

static void ask(struct asker *asker, const struct transfer_request *request)
{
	struct writer message = {0};

	write_u8(&message, FORMAT_VERSION);
	write_u64(&message, asker->transfer.pull_token);
	write_u8(&message, net_home(asker->transfer.transfers->setup.net, STAGE_CAST));
	write_u8(&message, request->follow);
	write_u8(&message, request->dry_run);
	write_u64(&message, request->max_rate_bps);
	write_string(&message, request->pull);
	for (size_t i = 0; i < request->exclude_count; i++)
		write_string(&message, request->excludes[i]);
	if (message.length <= STREAM_MESSAGE_MAX)
		stream_send(asker->stream, &(struct iovec){message.data, message.length}, 1);
	else
		cancel(&asker->transfer, "the --exclude patterns are too long");
	free(message.data);
}

struct transfer *pull_start(struct transfers *transfers, const struct transfer_request *request)
{
	static const struct stream_handlers handlers = {.message = take_message, .closed = closed};
	struct asker *asker = NEW(struct asker);
	const char *refusal = transfers_refusal(transfers);

	transfer_begin(&asker->transfer, transfers, &asker_kind);
	asker->transfer.pull_token = random_u64(&transfers->loop->random) | 1;
	asker->request = *request;
	(void)snprintf(asker->label, sizeof(asker->label), "%s", request->pull);
	asker->report.results = NEW(struct transfer_result);
	asker->report.results->node = string_copy(request->members[0]);
	asker->report.result_count = 1;
	asker->stream =
		stream_open(transfers->setup.streams, request->members[0], SERVICE_TRANSFER,
			    (uint8_t)random_u64(&transfers->loop->random), &handlers, asker);
	if (refusal != NULL)
		cancel(&asker->transfer, refusal);
	else
		ask(asker, request);
	return &asker->transfer;
}

int pull_open_agent(const struct transfers *transfers, uint64_t token, const char *sender)
{
	const struct transfer *transfer = transfers_find_pull(transfers, &asker_kind, token);

	if (transfer == NULL || strcmp(asker_of(transfer)->report.results->node, sender) != 0)
		return -1;
	return fcntl(asker_of(transfer)->request.agent, F_DUPFD_CLOEXEC, 0);
}
