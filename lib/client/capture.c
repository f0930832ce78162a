/* `capture`. The file is written here, so with the rights of the user and not of the daemon. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "client/jobs.h"
#include "client/pcapng.h"

#define FILE_BUFFER_BYTES ((size_t)256 << 10)

struct recording {
	struct job *job;
	const char *path;
	bool to_standard_output;
	json_t *ports;
	FILE *file; /* opened once the node has agreed, so that a refusal leaves an old file alone
		     */
	char *buffer;
	uint64_t epoch_ns; /* turns the node's time into the calendar's */
	uint64_t packets;
	uint64_t wanted;
	struct error failure;
};

static uint64_t epoch_of_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec - clock_now_ns();
}

static bool begin_file(struct recording *self)
{
	const struct client *client = self->job->client;
	int fd = self->to_standard_output
			 ? dup(fileno(client->out))
			 : open(self->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	const json_t *port;
	size_t i;

	self->file = fd >= 0 ? fdopen(fd, "w") : NULL;
	if (self->file == NULL)
		return false;
	self->buffer = memory_raw(FILE_BUFFER_BYTES);
	setvbuf(self->file, self->buffer, _IOFBF, FILE_BUFFER_BYTES);
	self->epoch_ns = client->act == NULL ? epoch_of_clock_ns() : 0;
	pcapng_begin(self->file);
	json_array_foreach(json_object_get(self->ports, "ports"), i, port)
		pcapng_add_interface(
			self->file, json_get_text(port, "name"), json_get_text(port, "device"),
			(uint32_t)self->job->invocation->options[OPTION_SNAP_LENGTH].number);
	fputs("Capturing; Ctrl-C ends it.\n", client->err);
	return true;
}

static void write_packets(struct recording *self, struct reader data)
{
	while (data.left > 0 && self->packets < self->wanted) {
		struct capture_record record;

		read_bytes(&data, &record, sizeof(record));

		const uint8_t *bytes = read_span(&data, record.kept);

		if (data.failed)
			return;
		record.time_ns += self->epoch_ns;
		pcapng_add_packet(self->file, &record, bytes);
		self->packets++;
	}
}

static bool take_data(void *context, struct reader data)
{
	struct recording *self = context;

	if (self->file != NULL || begin_file(self))
		write_packets(self, data);
	if (self->file == NULL || fflush(self->file) != 0 || ferror(self->file))
		return error_errno(&self->failure, "cannot write %s", self->path);
	return self->packets < self->wanted;
}

static json_t *record(struct recording *self)
{
	struct job *job = self->job;

	self->ports = job_query(job, "show", "ports");

	struct channel *channel = self->ports != NULL ? job_connect(job) : NULL;

	if (channel == NULL)
		return NULL;

	json_t *result =
		job_converse(job, channel, &(struct question){.data = take_data, .context = self});

	if (self->file != NULL && fclose(self->file) != 0 && self->failure.text[0] == '\0')
		error_errno(&self->failure, "cannot write %s", self->path);
	if (self->failure.text[0] == '\0')
		return result;
	job->error = self->failure;
	json_decref(result);
	return NULL;
}

json_t *run_capture(struct job *job)
{
	const struct value *options = job->invocation->options;
	struct recording self = {
		.job = job,
		.path = options[OPTION_WRITE].text != NULL ? options[OPTION_WRITE].text : "-",
		.wanted = options[OPTION_PACKETS].count > 0 ? options[OPTION_PACKETS].number
							    : UINT64_MAX,
	};

	self.to_standard_output = strcmp(self.path, "-") == 0;
	if (self.to_standard_output && (job->as_json || isatty(fileno(job->client->out)))) {
		job_misuse(job,
			   "give -w FILE, or pipe the packets into \"tshark -r -\" without --json");
		return NULL;
	}

	json_t *result = record(&self);

	json_decref(self.ports);
	free(self.buffer);
	if (result == NULL)
		return NULL;
	json_add_count(result, "packets", self.packets);
	json_object_set_new(result, "path", json_text(self.to_standard_output ? NULL : self.path));
	if (!job->as_json)
		fprintf(self.to_standard_output ? job->client->err : job->client->out,
			"%" PRIu64 " packets captured, %" PRIu64 " dropped by the capture\n",
			self.packets, json_get_count(result, "dropped"));
	return result;
}
