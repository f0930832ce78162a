/* `show nodes`: who is there, who is away, and who is heard but cannot take part. */
#include "command/survey.h"
#include "net/hello.h"
#include "node/roster.h"

static void add_node(json_t *result, const char *name, const char *state, bool has_inbox,
		     json_t *addresses)
{
	json_array_append_new(json_object_get(result, "nodes"),
			      json_pack("{so ss sb so}", "name", json_text(name), "state", state,
					"inbox", has_inbox, "addresses", addresses));
}

/* Takes over the finding. */
static void add_problem(json_t *result, const char *check, json_t *finding, const char *remedy)
{
	json_array_append_new(
		json_object_get(result, "problems"),
		json_pack("{ss so ss}", "check", check, "finding", finding, "remedy", remedy));
}

static void add_self(struct lcore *lcore, json_t *result)
{
	const struct node *node = lcore->node;
	json_t *addresses = json_array();

	for (unsigned int port = 0; port < node->port_count; port++)
		if (net_address(lcore->net, port) != 0)
			json_array_append_new(addresses,
					      json_address(net_address(lcore->net, port)));
	add_node(result, node->name, "self", node->pipeline->inbox.path != NULL, addresses);
}

static void add_known(struct lcore *lcore, const struct known_node *known, json_t *result)
{
	const struct neighbour *neighbour = neighbours_find(lcore->neighbours, known->name);
	json_t *addresses = json_array();

	for (unsigned int i = 0; neighbour != NULL && i < neighbour->link_count; i++) {
		const struct neighbour_link *link = &neighbour->links[i];

		json_array_append_new(addresses, json_address(link->endpoint.address));
		if (link->mtu_problem)
			add_problem(result, "mtu",
				    json_sprintf("small frames reach %s from port %s, but those of "
						 "its MTU, %u bytes, don't",
						 known->name,
						 lcore->node->ports[link->endpoint.port]->name,
						 link->mtu),
				    "raise the MTU of the switches between them, or lower it on "
				    "both nodes");
	}
	add_node(result, known->name, known->present ? "up" : "away", known->has_inbox, addresses);
}

static void add_stranger(const struct stranger *stranger, json_t *result)
{
	json_t *address = json_address(stranger->endpoint.address);
	const char *at = json_string_value(address);

	switch (stranger->kind) {
	case STRANGER_OTHER_KEY:
		add_problem(result, "neighbours",
			    json_sprintf("the node at %s has another key", at),
			    "if it belongs to this cluster, copy the key to it and restart it");
		break;
	case STRANGER_OTHER_VERSION:
		add_problem(result, "neighbours",
			    json_sprintf("the node at %s speaks version %u of the protocol, and "
					 "this one version %d",
					 at, stranger->version, DATAGRAM_VERSION),
			    "install the same release of weft on every node");
		break;
	case STRANGER_DUPLICATE_NAME:
		add_problem(
			result, "neighbours",
			json_sprintf("the node at %s is a second one named %s", at, stranger->name),
			"give one of the two another --name");
		break;
	}
	json_decref(address);
}

void survey_nodes(struct lcore *lcore, json_t *result)
{
	struct stranger strangers[HELLO_STRANGERS_MAX];
	size_t count;

	if (lcore->index != 0)
		return;

	struct known_node *known = roster_list(lcore->node->roster, &count);

	add_self(lcore, result);
	for (size_t i = 0; i < count; i++)
		add_known(lcore, &known[i], result);
	free(known);
	count = hellos_strangers(lcore->node->hellos, strangers);
	for (size_t i = 0; i < count; i++)
		add_stranger(&strangers[i], result);
}

void command_show_nodes(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, survey_nodes, json_pack("{s[] s[]}", "nodes", "problems"));
}
