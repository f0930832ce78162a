#include "transfer/sink.h"

#include <stdio.h>

#include "base/memory.h"
#include "store/agent_call.h"
#include "store/file.h"
#include "transfer/description.h"
#include "transfer/disk_store.h"
#include "transfer/pull.h"

struct sink {
	struct transfer transfer;
	struct disk_store disk;
	struct cast *cast; /* NULL once it has released the sink */
	struct receiver *receiver;
	int agent; /* of a pull, or -1 */
	atomic_bool cancelled;
	struct description description;
	char sender[NODE_NAME_SIZE];
	struct effort at_start;
	struct writer answer;
	bool answered;
	struct chore finishing;
	struct chore releasing;
};

static struct sink *sink_of(const struct transfer *transfer)
{
	return CONTAINER_OF(transfer, struct sink, transfer);
}

static struct sink *sink_of_store(struct cast_store *store)
{
	return CONTAINER_OF(store, struct sink, disk.store);
}

static bool read_back(struct disk_store *disk, struct cast_io *io)
{
	struct receiver *receiver = sink_of(disk->transfer)->receiver;

	if (receiver->read == NULL)
		return error_set(&disk->error, "a pull has a single member");
	return receiver->read(receiver, io->offset, io->data, io->length, &disk->error);
}

static bool write_out(struct disk_store *disk, struct cast_io *io)
{
	struct sink *sink = sink_of(disk->transfer);

	return sink->receiver->write(sink->receiver, io->data, io->length, &disk->error);
}

static void conclude(struct transfer *transfer)
{
	struct sink *sink = sink_of(transfer);
	struct disk_store *disk = &sink->disk;
	struct disk_watch watch = disk_watch_begin();

	sink->answered = !disk->failed &&
			 sink->receiver->finish(sink->receiver, &sink->answer, &disk->error);
	disk->failed = !sink->answered;
	disk_watch_end(disk, watch);
}

static void answer(struct transfer *transfer)
{
	struct sink *sink = sink_of(transfer);
	const char *cause = sink->disk.error.text;

	if (sink->cast == NULL)
		return;
	write_u8(&sink->answer, disk_store_strain(&sink->disk, sink->at_start));
	disk_store_vacate(&sink->disk);
	if (sink->answered)
		cast_sink_done(sink->cast, true, sink->answer.data, sink->answer.length);
	else
		cast_sink_done(sink->cast, false, cause, strlen(cause));
}

static void finish(struct cast_store *store)
{
	struct sink *sink = sink_of_store(store);

	disk_store_occupy(&sink->disk);
	chore_start(&sink->finishing, &sink->transfer, conclude, answer);
}

static void clean_up(struct transfer *transfer)
{
	struct sink *sink = sink_of(transfer);

	sink->receiver->free(sink->receiver);
	close_fd(&sink->agent);
}

static void sink_free(struct transfer *transfer)
{
	struct sink *sink = sink_of(transfer);

	if (sink->disk.failed)
		log_event(transfer->transfers->loop->log, LOG_LEVEL_WARNING, "\"%s\" from %s: %s",
			  sink->description.label, sink->sender, sink->disk.error.text);
	transfer_end(transfer);
	free(sink->answer.data);
	free(sink);
}

static void release(struct cast_store *store)
{
	struct sink *sink = sink_of_store(store);

	sink->cast = NULL;
	sink->cancelled = true;
	sink->transfer.listed = false;
	sink->transfer.pull_token = 0;
	chore_start(&sink->releasing, &sink->transfer, clean_up, sink_free);
}

static void show(const struct transfer *transfer, struct transfer_progress *progress)
{
	const struct sink *sink = sink_of(transfer);

	description_show(&sink->description, progress);
	memcpy(progress->sender, sink->sender, sizeof(progress->sender));
	progress->cast = cast_progress(sink->cast);
}

const struct transfer_kind sink_kind = {.progress = show};

static bool choose_receiver(struct sink *sink, struct transfers *transfers,
			    const struct cast_offer *offer, struct error *error)
{
	struct parcel_size size = {sink->description.head_length, offer->length};
	const char *refusal = transfers_refusal(transfers);

	sink->agent = -1;
	if (refusal != NULL)
		return error_set(error, "%s", refusal);
	if (sink->description.pull_token != 0) {
		sink->agent =
			pull_open_agent(transfers, sink->description.pull_token, offer->sender);
		if (sink->agent < 0)
			return error_set(error, "the pull has ended");
		sink->receiver = agent_receiver(sink->agent, size);
		return true;
	}
	if (transfers->inbox.path == NULL)
		return error_set(error, "it has no inbox: start its weftd with --inbox");
	sink->receiver = inbox_receive(&sink->transfer.inbox, size, &sink->cancelled);
	return true;
}

struct cast_store *sink_accept(void *context, struct cast *cast, const struct cast_offer *offer,
			       struct error *error)
{
	struct sink *sink = NEW(struct sink);

	if (!description_decode(&sink->description,
				reader_of(offer->description, offer->description_length), error) ||
	    !choose_receiver(sink, context, offer, error)) {
		free(sink);
		return NULL;
	}
	transfer_begin(&sink->transfer, context, &sink_kind);
	sink->transfer.listed = true;
	sink->transfer.pull_token = sink->description.pull_token;
	sink->cast = cast;
	(void)snprintf(sink->sender, sizeof(sink->sender), "%s", offer->sender);
	disk_store_init(&sink->disk, &sink->transfer);
	sink->at_start = disk_store_effort(&sink->disk);
	sink->disk.read = read_back;
	sink->disk.write = write_out;
	sink->disk.store.finish = finish;
	sink->disk.store.release = release;
	return &sink->disk.store;
}
