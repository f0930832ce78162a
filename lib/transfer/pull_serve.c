#include "transfer/pull.h"

#include <stdio.h>

#include "base/memory.h"
#include "store/agent.h"
#include "store/path.h"
#include "transfer/description.h"
#include "transfer/send.h"

/* The node is its own agent here, and that is fenced in by the inbox. */
struct server {
	struct transfer transfer;
	struct stream *stream; /* NULL once it is gone */
	char peer[NODE_NAME_SIZE];
	bool asked;
	struct pull_address address;
	char path[PATH_MAX];
	char **excludes;
	size_t exclude_capacity;
	struct selection selection;
	struct transfer_request request;
	struct agent *agent;
	struct error error;
	struct transfer *sending;
	struct chore chore;
};

static struct server *server_of(const struct transfer *transfer)
{
	return CONTAINER_OF(transfer, struct server, transfer);
}

static void free_agent(struct transfer *transfer)
{
	agent_free(server_of(transfer)->agent);
}

static void server_free(struct transfer *transfer)
{
	struct server *server = server_of(transfer);

	transfer_end(transfer);
	for (size_t i = 0; i < server->selection.exclude_count; i++)
		free(server->excludes[i]);
	free(server->excludes);
	free(server);
}

static void post(struct stream *stream, struct writer *message)
{
	stream_send(stream, &(struct iovec){message->data, message->length}, 1);
	message->length = 0;
}

static void send_report(struct stream *stream, const struct transfer_report *report)
{
	const struct transfer_result *result = report->results;
	struct writer message = {0};

	for (size_t i = 0; i < report->move_count; i++) {
		write_u8(&message, PULL_MOVE);
		write_string(&message, report->moves[i].path);
		write_u64(&message, report->moves[i].bytes);
		post(stream, &message);
	}
	write_u8(&message, PULL_REPORT);
	write_u8(&message, result->status == TRANSFER_OK);
	write_string(&message, result->status == TRANSFER_OK ? result->path : result->error);
	write_u8(&message, result->changed);
	write_u64(&message, result->lacked_bytes);
	write_u64(&message, report->files);
	write_u64(&message, report->bytes);
	write_u64(&message, report->sent_bytes);
	write_u8(&message, report->pace);
	post(stream, &message);
	free(message.data);
}

static void end(struct server *server, const struct transfer_report *report)
{
	if (server->stream != NULL) {
		send_report(server->stream, report);
		stream_close(server->stream);
	}
	server->stream = NULL;
	server->sending = NULL;
	chore_start(&server->chore, &server->transfer, free_agent, server_free);
}

static void refuse(struct server *server)
{
	struct transfer_result result = {.status = TRANSFER_FAILED, .error = server->error.text};

	end(server, &(struct transfer_report){.results = &result});
}

static void sent(void *context, struct transfer_report *report)
{
	end(context, report);
	free(report);
}

static void walk(struct transfer *transfer)
{
	struct server *server = server_of(transfer);
	const char *path = server->path;
	struct selection selection = server->selection;

	selection.paths = &path;
	selection.path_count = 1;
	selection.excludes = (const char *const *)server->excludes;
	selection.inbox = transfer->inbox.path;
	server->agent = agent_send(&selection, transfer->transfers->loop->log, &server->error);
}

static void cast_back(struct transfer *transfer)
{
	struct server *server = server_of(transfer);
	struct transfer_request request = server->request;
	const char *peer = server->peer;

	if (server->agent == NULL || server->stream == NULL) {
		refuse(server);
		return;
	}
	request.agent = agent_take_socket(server->agent);
	request.members = &peer;
	request.member_count = 1;
	request.fanout = CAST_FANOUT_DEFAULT;
	request.done = sent;
	request.context = server;
	server->sending = send_start(transfer->transfers, &request, server->address);
}

static bool decode_question(struct server *server, struct reader *reader)
{
	struct selection *selection = &server->selection;
	char text[PATH_MAX];

	if (!version_check(reader, &server->error))
		return false;
	server->address.token = read_u64(reader);
	server->address.home = read_u8(reader);
	selection->follow = read_u8(reader) != 0;
	server->request.dry_run = read_u8(reader) != 0;
	server->request.max_rate_bps = read_u64(reader);
	read_string(reader, text, sizeof(text));
	if (!path_clean(text, server->path, &server->error))
		return false;
	while (reader->left > 0 && !reader->failed) {
		read_string(reader, text, sizeof(text));
		RESERVE(server->excludes, server->exclude_capacity, selection->exclude_count + 1);
		server->excludes[selection->exclude_count++] = string_copy(text);
	}
	if (!reader_done(reader) || server->address.token == 0)
		return error_set(&server->error, "the request is malformed");
	return server->transfer.transfers->inbox.path != NULL ||
	       error_set(&server->error, "it has no inbox to pull from");
}

static void take_question(void *context, const uint8_t *data, size_t length)
{
	struct server *server = context;
	struct reader reader = reader_of(data, length);

	if (server->asked)
		return;
	server->asked = true;
	if (decode_question(server, &reader))
		chore_start(&server->chore, &server->transfer, walk, cast_back);
	else
		refuse(server);
}

static void closed(void *context, const char *cause)
{
	struct server *server = context;

	server->stream = NULL;
	if (server->sending != NULL)
		transfer_cancel(server->sending, cause != NULL ? cause : "the pull has ended");
	else if (!server->asked)
		refuse(server);
}

static void cancel(struct transfer *transfer, const char *cause)
{
	struct server *server = server_of(transfer);

	if (server->stream == NULL)
		return;
	stream_abort(server->stream, cause);
	closed(server, cause);
}

void pull_accept(void *context, struct stream *stream)
{
	static const struct transfer_kind kind = {.cancel = cancel};
	static const struct stream_handlers handlers = {.message = take_question, .closed = closed};
	const char *refusal = transfers_refusal(context);

	if (refusal != NULL) {
		stream_abort(stream, refusal);
		return;
	}

	struct server *server = NEW(struct server);

	transfer_begin(&server->transfer, context, &kind);
	server->stream = stream;
	(void)snprintf(server->peer, sizeof(server->peer), "%s", stream_peer(stream));
	stream_adopt(stream, &handlers, server);
}
