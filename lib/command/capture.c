/* `capture`: a recorder on each lcore, whose batches go to the user as they come. */
#include "base/memory.h"
#include "command/port_names.h"
#include "inspect/recorder.h"
#include "transfer/transfer.h"

#define FILTER_MAX_BYTES 4096	/* of text */
#define OPTIMISED_MAX_BYTES 512 /* libpcap's optimiser takes seconds over a long one */
#define CAPTURES_MAX 16		/* at once; each runs its filter on every frame, and has buffers */

struct capturing {
	struct node *node;
	struct call *call;
	struct recorder_config config;
	struct timer deadline;
	uint64_t dropped;   /* because the user was behind */
	struct error cause; /* empty unless it is a failure */
	char filter[FILTER_MAX_BYTES + 1];
	struct executor *compiler;
	struct task task;
	struct error complaint; /* about the filter */
	bool cancelled;
	struct recorder recorders[];
};

static void pass_on(void *context, const struct record_batch *batch)
{
	struct capturing *self = context;

	if (!call_send_data(self->call, batch->data, batch->length))
		self->dropped += batch->count;
}

static void start_lcore(struct lcore *lcore, void *context)
{
	struct capturing *self = context;

	recorder_start(&self->recorders[lcore->index], &self->config, lcore->net);
}

/* Empty data tells the user that every lcore is recording. */
static void started(void *context)
{
	call_send_data(((struct capturing *)context)->call, "", 0);
}

static void stop_lcore(struct lcore *lcore, void *context)
{
	recorder_stop(&((struct capturing *)context)->recorders[lcore->index]);
}

static void release(struct capturing *self)
{
	self->node->captures--;
	free(self);
}

static void finish(void *context)
{
	struct capturing *self = context;
	bool ok = self->cause.text[0] == '\0';

	for (unsigned int i = 0; i < self->node->lcore_count; i++)
		self->dropped += self->recorders[i].dropped;
	call_finish(self->call, json_pack("{sb so so}", "ok", ok, "error",
					  json_text(ok ? NULL : self->cause.text), "dropped",
					  json_count(self->dropped)));
	pcap_freecode(&self->config.filter);
	release(self);
}

static void stop(void *context)
{
	struct capturing *self = context;

	timer_cancel(&self->deadline);
	call_on_cancel(self->call, NULL, NULL);
	node_visit(self->node, stop_lcore, finish, self);
}

/* Ctrl-C is the usual way to end a capture. */
static void cancel(void *context, const char *cause)
{
	struct capturing *self = context;

	self->cancelled = true;
	if (strcmp(cause, CALL_INTERRUPTED) != 0)
		error_set(&self->cause, "%s", cause);
	if (self->compiler == NULL)
		stop(self);
}

static void compiled(struct task *task)
{
	struct capturing *self = CONTAINER_OF(task, struct capturing, task);
	const struct value *time = &call_invocation(self->call)->options[OPTION_CAPTURE_TIME];

	self->node->disks->close(self->node->disks, self->compiler);
	self->compiler = NULL;
	if (self->complaint.text[0] != '\0') {
		call_fail(self->call, "%s", self->complaint.text);
		release(self);
	} else if (self->cancelled) {
		finish(self);
	} else {
		if (time->count > 0)
			timer_set_after(&self->deadline, time->number);
		node_visit(self->node, start_lcore, started, self);
	}
}

/*
 * On a thread that may wait, as it looks up the names of hosts. `weft` could do it, but libpcap and
 * all that it links would slow the start of every command.
 */
static void compile(struct task *task)
{
	struct capturing *self = CONTAINER_OF(task, struct capturing, task);
	pcap_t *pcap = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
	bool optimise = strlen(self->filter) <= OPTIMISED_MAX_BYTES;

	if (pcap_compile(pcap, &self->config.filter, self->filter, optimise,
			 PCAP_NETMASK_UNKNOWN) != 0)
		error_set(&self->complaint, "the filter \"%.200s\": %s; see pcap-filter(7)",
			  self->filter, pcap_geterr(pcap));
	pcap_close(pcap);
	task_post(self->node->control->executor, task, compiled);
}

static bool join_filter(struct capturing *self, const struct value *words)
{
	size_t length = 0;

	for (size_t i = 0; i < words->count && length <= FILTER_MAX_BYTES; i++)
		length += snprintf(self->filter + length, sizeof(self->filter) - length, "%s%s",
				   i > 0 ? " " : "", words->texts[i]);
	if (length > FILTER_MAX_BYTES)
		call_fail(self->call, "the filter is longer than %d bytes", FILTER_MAX_BYTES);
	return length <= FILTER_MAX_BYTES;
}

void command_capture(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	if (node->captures == CAPTURES_MAX) {
		call_fail(call, "%d captures are running, which is the most; end one first",
			  CAPTURES_MAX);
		return;
	}

	const struct invocation *invocation = call_invocation(call);
	struct capturing *self =
		memory_zeroed(1, sizeof(*self) + node->lcore_count * sizeof(struct recorder));

	self->node = node;
	self->call = call;
	self->config = (struct recorder_config){
		.snap_length = (uint32_t)invocation->options[OPTION_SNAP_LENGTH].number,
		.reader = node->control->executor,
		.read = pass_on,
		.context = self,
	};
	if (!join_filter(self, &invocation->arguments[0]) ||
	    !ports_choose(node, call, &invocation->options[OPTION_CAPTURE_PORT],
			  self->config.ports)) {
		free(self);
		return;
	}
	node->captures++;
	timer_init(&self->deadline, node->control->timers, stop, self);
	call_on_cancel(call, cancel, self);
	self->compiler = node->disks->open(node->disks);
	task_post(self->compiler, &self->task, compile);
}
