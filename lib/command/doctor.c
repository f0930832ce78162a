/* The node's part of `doctor`: its host as it sees it, whom it hears, and what it has counted. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "client/checkup.h"
#include "command/survey.h"

static void judge_neighbours(json_t *findings, const json_t *nodes, uint64_t udp_port)
{
	struct error away = {""};
	const json_t *node;
	size_t up = 0;
	size_t i;

	json_array_foreach(nodes, i, node) {
		const char *state = json_get_text(node, "state");

		up += strcmp(state, "up") == 0;
		if (strcmp(state, "away") == 0)
			error_set(&away, "%s%s%s", away.text, away.text[0] != '\0' ? "," : "",
				  json_get_text(node, "name"));
	}
	checkup_add(findings, "neighbours", up > 0 ? VERDICT_OK : VERDICT_WARNING, "%zu %s up", up,
		    up == 1 ? "is" : "are");
	if (up == 0)
		checkup_remedy(
			findings,
			"start weftd on another host of this network with the same key, and allow "
			"UDP port %" PRIu64
			" on both; where multicast doesn't pass, set [node] peers",
			udp_port);
	if (away.text[0] != '\0') {
		checkup_add(findings, "neighbours", VERDICT_WARNING,
			    "away, so casts to all will fail: %s", away.text);
		checkup_remedy(findings,
			       "start them, or if they are gone for good, \"weft forget\" them");
	}
}

static void judge_ports(json_t *findings, const json_t *ports)
{
	const json_t *port;
	size_t i;

	json_array_foreach(ports, i, port) {
		const char *name = json_get_text(port, "name");
		uint64_t dropped = json_get_count(port, "dropped");

		if (strcmp(json_get_text(port, "link"), "stopped") == 0) {
			checkup_add(findings, "port", VERDICT_FAILED, "%s is stopped", name);
			checkup_remedy(findings, "\"weft port start %s\"", name);
		} else if (strcmp(json_get_text(port, "link"), "up") != 0) {
			checkup_add(findings, "port", VERDICT_FAILED, "%s has no link", name);
			checkup_remedy(findings, "check its device, its cable and the other end");
		} else if (dropped > 0) {
			checkup_add(findings, "port", VERDICT_NOTE,
				    "this host has dropped %" PRIu64 " packets at %s", dropped,
				    name);
			checkup_remedy(findings, "\"weft show ports --json\" says where");
		} else {
			checkup_add(findings, "port", VERDICT_OK, "%s runs on the %s driver", name,
				    json_get_text(port, "driver"));
		}
	}
}

static void judge_multicast(json_t *findings, const json_t *facts)
{
	uint64_t fallbacks = json_get_count(facts, "cast.fallbacks");

	if (fallbacks > 0) {
		checkup_add(findings, "multicast", VERDICT_WARNING,
			    "it failed to pass in a cast from this node, %" PRIu64
			    " time%s since the start",
			    fallbacks, plural(fallbacks));
		checkup_remedy(findings,
			       "give the switch an IGMP querier, or turn its snooping off; "
			       "casts are relayed meanwhile");
	} else if (json_get_count(facts, "cast.blocks_received") > 0) {
		checkup_add(findings, "multicast", VERDICT_OK,
			    "casts have reached this node by it");
	} else if (json_get_count(facts, "cast.blocks_sent") > 0) {
		checkup_add(findings, "multicast", VERDICT_OK, "casts have left this node by it");
	} else {
		checkup_add(findings, "multicast", VERDICT_NOTE, "no cast has tried it yet");
		checkup_remedy(findings,
			       "cast a large file to two nodes or more, and run the doctor again");
	}
}

static void look(struct lcore *lcore, json_t *facts)
{
	static const char *const names[] = {"cast.fallbacks", "cast.blocks_received",
					    "cast.blocks_sent"};

	survey_nodes(lcore, facts);
	survey_ports(lcore, facts);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const uint64_t *value = counters_find(&lcore->loop->counters, names[i]);

		json_add_count(facts, names[i], value != NULL ? *value : 0);
	}
}

static json_t *judge(const struct node *node, json_t *facts)
{
	const struct pipeline *pipeline = node->pipeline;
	json_t *findings = json_array();

	if (!node->simulated) {
		checkup_add(findings, "key", VERDICT_OK, "%s was loaded", pipeline->node.key);
		checkup_host(findings, pipeline);
	}
	judge_ports(findings, json_object_get(facts, "ports"));
	judge_neighbours(findings, json_object_get(facts, "nodes"), pipeline->node.udp_port);
	json_array_extend(findings, json_object_get(facts, "problems"));
	judge_multicast(findings, facts);
	json_decref(facts);
	return json_pack("{ss ss sb so so so so}", "name", node->name, "version", WEFT_VERSION,
			 "simulated", node->simulated, "inbox", json_text(pipeline->inbox.path),
			 "udp_port", json_count(pipeline->node.udp_port), "namespace",
			 json_count(checkup_namespace()), "findings", findings);
}

void command_doctor(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_and_judge(node, call, look, judge,
			 json_pack("{s[] s[] s[]}", "nodes", "problems", "ports"));
}
