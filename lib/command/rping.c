/* `rping`: the client, on one of the node's lcores. */
#include "iwarp/rping.h"

#include "base/memory.h"
#include "command/errand.h"

struct ping {
	struct errand errand;
	struct rping_options options;
	struct rping_client *client;
	struct rping_result result;
};

static struct ping *ping_of(struct errand *errand)
{
	return CONTAINER_OF(errand, struct ping, errand);
}

static void on_done(void *context, const struct rping_result *result)
{
	struct ping *ping = context;

	ping->result = *result;
	errand_done(&ping->errand);
}

static void start(struct errand *errand)
{
	struct ping *ping = ping_of(errand);

	ping->client =
		rping_start(errand->lcore->net, errand->lcore->tcp, &ping->options, on_done, ping);
}

static void cancel(struct errand *errand, const char *cause)
{
	rping_cancel(ping_of(errand)->client, cause);
}

static void finish(struct errand *errand)
{
	struct ping *ping = ping_of(errand);
	const char *server = call_invocation(errand->call)->arguments[0].text;
	struct rping_result *result = &ping->result;
	json_t *json =
		json_pack("{sb so so so sb}", "ok", !result->failed, "server", json_text(server),
			  "size", json_count(ping->options.size), "rounds",
			  json_count(result->rounds), "simulated", errand->lcore->node->simulated);

	if (result->rounds > 0)
		json_object_update_new(
			json,
			json_pack("{so so so}", "fastest_seconds", json_seconds(result->fastest_ns),
				  "mean_seconds", json_seconds(result->total_ns / result->rounds),
				  "slowest_seconds", json_seconds(result->slowest_ns)));
	if (result->failed) {
		error_prefix(&result->error, "%s", server);
		json_object_set_new(json, "error", json_text(result->error.text));
	}
	call_finish(errand->call, json);
	free(ping);
}

void command_rping(struct node *node, struct call *call, struct reader attachment)
{
	static const struct errand_kind kind = {.start = start, .cancel = cancel, .finish = finish};
	const struct invocation *invocation = call_invocation(call);
	struct rping_options options = {
		.address = htonl(read_u32(&attachment)),
		.count = invocation->options[OPTION_ROUNDS].number,
		.size = invocation->options[OPTION_PING_SIZE].number,
		.pause_ns = invocation->options[OPTION_PAUSE].number,
		.markers = invocation_has(invocation, OPTION_MARKERS),
		.revision_1 = invocation_has(invocation, OPTION_REVISION_1),
	};

	options.tcp_port = read_u16(&attachment);
	options.ready_types = read_u8(&attachment) & MPA_READY_ANY;
	if (!reader_done(&attachment)) {
		command_refuse_attachment(call);
		return;
	}

	struct ping *ping = NEW(struct ping);

	ping->options = options;
	errand_start(&ping->errand, &kind, node_next_owner(node, STAGE_STREAM), call);
}
