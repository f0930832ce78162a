/* The node's part of `doctor`: what it runs with and whom it hears. client/doctor.c judges it. */
#include "command/survey.h"

static void look(struct lcore *lcore, json_t *result)
{
	survey_nodes(lcore, result);
	survey_ports(lcore, result);
}

void command_doctor(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	const struct pipeline *pipeline = node->pipeline;

	survey_start(node, call, look,
		     json_pack("{so ss sb so so so s[] s[] s[]}", "name", json_text(node->name),
			       "version", WEFT_VERSION, "simulated", node->simulated, "key",
			       json_text(pipeline->node.key), "inbox",
			       json_text(pipeline->inbox.path), "udp_port",
			       json_count(pipeline->node.udp_port), "nodes", "problems", "ports"));
}
