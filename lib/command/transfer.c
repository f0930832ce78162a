/* `cast` and `copy`: chooses the members, and runs the transfer on an lcore. */
#include <limits.h>
#include <unistd.h>

#include "base/memory.h"
#include "command/errand.h"
#include "command/transfer_json.h"

struct delivery {
	struct errand errand;
	struct node *node;
	struct call *call;
	struct audience audience;
	struct error cancelled; /* before the errand began; otherwise empty */
	int agent;
	bool pulls;
	char pull[PATH_MAX];
	struct transfer *transfer;
	struct transfer_report *report;
};

static struct delivery *delivery_of(struct errand *errand)
{
	return CONTAINER_OF(errand, struct delivery, errand);
}

static void delivery_free(struct delivery *delivery)
{
	if (delivery->agent >= 0)
		close(delivery->agent);
	audience_release(&delivery->audience);
	free(delivery->report);
	free(delivery);
}

static void transferred(void *context, struct transfer_report *report)
{
	struct delivery *delivery = context;

	delivery->report = report;
	errand_done(&delivery->errand);
}

static void start(struct errand *errand)
{
	struct delivery *delivery = delivery_of(errand);
	const struct invocation *invocation = call_invocation(delivery->call);
	const struct value *options = invocation->options;
	struct transfer_request request = {
		.agent = delivery->agent,
		.members = delivery->audience.members.names,
		.member_count = delivery->audience.members.count,
		.pull = delivery->pulls ? delivery->pull : NULL,
		.excludes = options[OPTION_EXCLUDE].texts,
		.exclude_count = options[OPTION_EXCLUDE].count,
		.follow = invocation_has(invocation, OPTION_FOLLOW),
		.dry_run = invocation_has(invocation, OPTION_DRY_RUN),
		.fanout = invocation_has(invocation, OPTION_FANOUT)
				  ? (unsigned int)options[OPTION_FANOUT].number
				  : CAST_FANOUT_DEFAULT,
		.max_rate_bps = options[OPTION_RATE].number,
		.unicast = invocation_has(invocation, OPTION_UNICAST),
		.done = transferred,
		.context = delivery,
	};

	delivery->agent = -1;
	delivery->transfer = transfer_start(errand->lcore->transfers, &request);
}

static json_t *sample(struct errand *errand)
{
	struct transfer_progress progress = transfer_progress(delivery_of(errand)->transfer);

	return transfer_progress_json(errand->lcore->node, &progress);
}

static void cancel(struct errand *errand, const char *cause)
{
	transfer_cancel(delivery_of(errand)->transfer, cause);
}

static void finish(struct errand *errand)
{
	struct delivery *delivery = delivery_of(errand);

	call_finish(delivery->call,
		    transfer_report_json(delivery->node, delivery->report, &delivery->audience,
					 call_invocation(delivery->call)));
	delivery_free(delivery);
}

static void cancel_early(void *context, const char *cause)
{
	struct delivery *delivery = context;

	error_set(&delivery->cancelled, "%s", cause);
}

static void list_known(struct lcore *lcore, void *context)
{
	struct audience *audience = &((struct delivery *)context)->audience;

	audience->known = roster_list(lcore->node->roster, &audience->known_count);
}

static void choose_members(void *context)
{
	static const struct errand_kind kind = {start, sample, cancel, finish};
	struct delivery *delivery = context;
	struct error error = delivery->cancelled;

	if (error.text[0] == '\0' &&
	    audience_choose(&delivery->audience, delivery->node->name, &error)) {
		errand_start(&delivery->errand, &kind, node_next_owner(delivery->node, STAGE_CAST),
			     delivery->call);
		return;
	}
	call_fail(delivery->call, "%s", error.text);
	delivery_free(delivery);
}

/* client/transfer.c writes the attachment. */
void command_transfer(struct node *node, struct call *call, struct reader attachment)
{
	struct delivery *delivery = NEW(struct delivery);

	delivery->node = node;
	delivery->call = call;
	delivery->agent = call_take_descriptor(call);
	node_list_read(&delivery->audience.to, &attachment);
	node_list_read(&delivery->audience.except, &attachment);
	delivery->pulls = attachment.left > 0;
	if (delivery->pulls)
		read_string(&attachment, delivery->pull, sizeof(delivery->pull));
	if (!reader_done(&attachment) || delivery->agent < 0 ||
	    (delivery->pulls && delivery->audience.to.count != 1)) {
		command_refuse_attachment(call);
		delivery_free(delivery);
		return;
	}
	call_on_cancel(call, cancel_early, delivery);
	node_call(&node->lcores[0], list_known, choose_members, delivery);
}
