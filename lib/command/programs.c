/* `attach`, which libweft sends, and `show programs`. */

#include "base/memory.h"
#include "command/survey.h"
#include "program/attachment.h"

struct arrival {
	struct node *node;
	struct call *call;
	struct attachment *attachment;
	bool started;
	struct error error;
};

static void start(struct lcore *lcore, void *context)
{
	struct arrival *arrival = context;

	arrival->started = attachment_start(arrival->attachment, lcore->programs, lcore->reactor,
					    &arrival->error);
}

static void answer(void *context)
{
	struct arrival *arrival = context;

	if (arrival->started)
		call_finish(arrival->call,
			    json_pack("{so}", "node", json_text(arrival->node->name)));
	else
		call_fail(arrival->call, "%s", arrival->error.text);
	free(arrival);
}

void command_attach(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	int fd = node->simulated ? -1 : call_take_descriptor(call);

	if (fd < 0) {
		call_fail(call, "only a program can attach, with weft_attach(); see libweft(3)");
		return;
	}

	struct arrival *arrival = NEW(struct arrival);

	arrival->node = node;
	arrival->call = call;
	arrival->attachment = attachment_open(fd, node->control->executor, &arrival->error);
	if (arrival->attachment != NULL)
		node_call(node_next_owner(node, STAGE_STREAM), start, answer, arrival);
	else
		answer(arrival);
}

static void add_program(void *context, const struct program_report *report)
{
	const struct survey_rows *listing = context;

	json_array_append_new(
		listing->rows,
		json_pack("{si so so so so so so so so so so}", "pid", report->pid, "name",
			  json_text(report->name), "lcore", json_count(listing->lcore->index),
			  "streams", json_count(report->streams), "listeners",
			  json_count(report->listeners), "groups", json_count(report->groups),
			  "operations", json_count(report->operations), "memory_bytes",
			  json_count(report->buffer_bytes), "sent_bytes",
			  json_count(report->sent_bytes), "received_bytes",
			  json_count(report->received_bytes), "collected_bytes",
			  json_count(report->collected_bytes)));
}

static void survey_programs(struct lcore *lcore, json_t *result)
{
	struct survey_rows listing = {lcore, json_object_get(result, "programs")};

	programs_report(lcore->programs, add_program, &listing);
}

void command_show_programs(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, survey_programs, json_pack("{s[]}", "programs"));
}
