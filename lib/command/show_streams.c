/* `show streams`: each association, with what is measured on each of its paths. */
#include "command/survey.h"
#include "stream/stream.h"

static json_t *fraction(uint64_t part, uint64_t whole)
{
	return whole > 0 ? json_real((double)part / (double)whole) : json_null();
}

static json_t *describe_path(const struct node *node, const struct path_report *path,
			     uint64_t sent_on_all)
{
	const struct tcp_info *tcp = &path->tcp;
	bool routed = path->port == PORT_ROUTED;

	return json_pack(
		"{so so ss ss so so so so so so}", "port",
		json_text(routed ? "line" : node->ports[path->port]->name), "address",
		routed ? json_null() : json_address(path->address), "carrier",
		path->in_udp ? "udp" : "tcp", "state", path->state, "rate_bps",
		json_count(tcp->rate_bps), "rtt_seconds", json_seconds(tcp->rtt_ns), "loss",
		fraction(tcp->retransmitted - tcp->needless, tcp->sent + tcp->retransmitted),
		"share", fraction(tcp->sent, sent_on_all), "sent_bytes", json_count(tcp->sent),
		"received_bytes", json_count(path->received));
}

static void add_association(void *context, const struct association_report *report)
{
	const struct survey_rows *listing = context;
	json_t *paths = json_array();
	uint64_t sent = 0;

	for (size_t i = 0; i < report->path_count; i++)
		sent += report->paths[i].tcp.sent;
	for (size_t i = 0; i < report->path_count; i++)
		json_array_append_new(paths,
				      describe_path(listing->lcore->node, &report->paths[i], sent));
	json_array_append_new(listing->rows,
			      json_pack("{so so so so so}", "peer", json_text(report->peer),
					"lcore", json_count(listing->lcore->index), "peer_lcore",
					json_count(report->peer_lcore), "streams",
					json_count(report->stream_count), "paths", paths));
}

void survey_streams(struct lcore *lcore, json_t *result)
{
	struct survey_rows listing = {lcore, json_object_get(result, "associations")};

	streams_report(lcore->streams, add_association, &listing);
}

void command_show_streams(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, survey_streams, json_pack("{s[]}", "associations"));
}
