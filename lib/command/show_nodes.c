/* `show nodes`: who is there, who is away, and who is heard but cannot take part. */

#include "base/text.h"
#include "client/checkup.h"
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

/* Several ports may share an address, and several links may lead to one. */
static void add_address(json_t *addresses, rte_be32_t address)
{
	json_t *text = json_address(address);
	bool listed = false;

	for (size_t i = 0; i < json_array_size(addresses); i++)
		listed |= json_equal(json_array_get(addresses, i), text);
	if (!listed)
		json_array_append(addresses, text);
	json_decref(text);
}

static void add_self(struct lcore *lcore, json_t *result)
{
	const struct node *node = lcore->node;
	json_t *addresses = json_array();

	for (unsigned int port = 0; port < node->port_count; port++)
		if (net_address(lcore->net, port) != 0)
			add_address(addresses, net_address(lcore->net, port));
	add_node(result, node->name, "self", node->pipeline->inbox.path != NULL, addresses);
}

static void add_known(struct lcore *lcore, const struct known_node *known, json_t *result)
{
	const struct neighbour *neighbour = neighbours_find(lcore->adjacent, known->name);
	json_t *problems = json_object_get(result, "problems");
	json_t *addresses = json_array();

	for (unsigned int i = 0; neighbour != NULL && i < neighbour->link_count; i++) {
		const struct neighbour_link *link = &neighbour->links[i];

		add_address(addresses, link->endpoint.address);
		if (!link->mtu_problem)
			continue;
		checkup_add(
			problems, "mtu", VERDICT_FAILED,
			"small frames reach %s from port %s, but those of its MTU, %u bytes, don't",
			known->name, lcore->node->ports[link->endpoint.port]->name, link->mtu);
		checkup_remedy(
			problems,
			"raise the MTU of the switches between them, or lower it on both nodes");
	}
	add_node(result, known->name, known->present ? "up" : "away", known->has_inbox, addresses);
}

static void add_stranger(const struct stranger *stranger, json_t *problems)
{
	const struct address_text address = address_text(stranger->endpoint.address);

	switch (stranger->kind) {
	case STRANGER_OTHER_KEY:
		checkup_add(problems, "neighbours", VERDICT_FAILED,
			    "the node at %s has another key", address.text);
		checkup_remedy(problems, "if it belongs to this cluster, copy the key to it; if "
					 "not, give each cluster its own udp_port");
		break;
	case STRANGER_OTHER_VERSION:
		checkup_add(
			problems, "neighbours", VERDICT_FAILED,
			"the node at %s speaks version %u of the protocol, and this one version %d",
			address.text, stranger->version, DATAGRAM_VERSION);
		checkup_remedy(problems, "install the same release of weft on every node");
		break;
	case STRANGER_DUPLICATE_NAME:
		checkup_add(problems, "neighbours", VERDICT_FAILED,
			    "the node at %s is a second one named %s", address.text,
			    stranger->name);
		checkup_remedy(problems, "give one of the two another --name");
		break;
	}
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
		add_stranger(&strangers[i], json_object_get(result, "problems"));
}

void command_show_nodes(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, survey_nodes, json_pack("{s[] s[]}", "nodes", "problems"));
}
