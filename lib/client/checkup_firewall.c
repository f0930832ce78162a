/*
 * Looks through nftables, which also holds the rules of iptables-nft, ufw and firewalld, for what
 * would stop weft's port. It follows no jumps and ignores addresses, so it can only suspect.
 * libnftables-json(5) has the format.
 */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/checkup.h"

struct suspicion {
	uint16_t port;
	const char *blocking_chain; /* one with a rule against the port itself */
	const char *closed_chain;   /* one that drops whatever no rule allows */
	bool allowed;
};

struct rule {
	bool names_port;
	bool conditional;
	bool accepts;
	bool drops;
};

static bool member_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(json_get_text(object, key), text) == 0;
}

/* A number, or {"range": [low, high]}. */
static bool covers(const json_t *value, uint16_t port)
{
	const json_t *range = json_object_get(value, "range");

	return json_integer_value(value) == port ||
	       (json_integer_value(json_array_get(range, 0)) <= port &&
		json_integer_value(json_array_get(range, 1)) >= port);
}

static bool matches_port(const json_t *match, uint16_t port)
{
	const json_t *payload = json_object_get(json_object_get(match, "left"), "payload");
	const json_t *right = json_object_get(match, "right");
	bool found = covers(right, port);
	const json_t *element;
	size_t i;

	json_array_foreach(json_object_get(right, "set"), i, element)
		found |= covers(element, port);
	return member_is(payload, "field", "dport") &&
	       (member_is(payload, "protocol", "udp") || member_is(payload, "protocol", "th")) &&
	       found != member_is(match, "op", "!=");
}

static void judge_rule(struct suspicion *suspicion, const json_t *listed)
{
	const char *chain = json_get_text(listed, "chain");
	struct rule rule = {0};
	const json_t *statement;
	size_t i;

	json_array_foreach(json_object_get(listed, "expr"), i, statement) {
		const json_t *match = json_object_get(statement, "match");
		const json_t *legacy = json_object_get(statement, "xt");

		rule.names_port |= matches_port(match, suspicion->port);
		rule.conditional |= match != NULL || member_is(legacy, "type", "match");
		rule.accepts |= json_object_get(statement, "accept") != NULL;
		rule.drops |= json_object_get(statement, "drop") != NULL ||
			      json_object_get(statement, "reject") != NULL ||
			      member_is(legacy, "name", "REJECT");
	}
	if (rule.names_port && rule.drops && !suspicion->allowed)
		suspicion->blocking_chain = chain;
	if (!rule.conditional && rule.drops && strcasestr(chain, "input") != NULL)
		suspicion->closed_chain = chain;
	suspicion->allowed |= rule.names_port && rule.accepts;
}

static bool carries_ipv4(const json_t *object)
{
	return member_is(object, "family", "ip") || member_is(object, "family", "inet");
}

void checkup_ruleset(json_t *findings, const json_t *ruleset, uint16_t udp_port)
{
	struct suspicion suspicion = {.port = udp_port};
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(ruleset, "nftables"), i, item) {
		const json_t *chain = json_object_get(item, "chain");
		const json_t *rule = json_object_get(item, "rule");

		if (carries_ipv4(rule))
			judge_rule(&suspicion, rule);
		if (carries_ipv4(chain) && member_is(chain, "hook", "input") &&
		    member_is(chain, "policy", "drop"))
			suspicion.closed_chain = json_get_text(chain, "name");
	}
	if (suspicion.blocking_chain != NULL) {
		checkup_add(findings, "firewall", VERDICT_WARNING,
			    "a rule in chain %s drops UDP port %u", suspicion.blocking_chain,
			    udp_port);
		checkup_remedy(findings, "remove it; \"nft -a list ruleset\" shows its handle");
	} else if (suspicion.closed_chain != NULL && !suspicion.allowed) {
		checkup_add(findings, "firewall", VERDICT_WARNING,
			    "chain %s drops what it doesn't allow, and no rule names UDP port %u",
			    suspicion.closed_chain, udp_port);
		checkup_remedy(findings,
			       "allow that port and IGMP, as with \"ufw allow %u/udp\" or "
			       "\"firewall-cmd --add-port=%u/udp\"",
			       udp_port, udp_port);
	} else {
		checkup_add(findings, "firewall", VERDICT_OK,
			    "nothing in nftables seems to stop UDP port %u", udp_port);
	}
}

/* NULL if nft is missing, or this user may not ask. */
static json_t *list_ruleset(void)
{
	const char *const arguments[] = {"nft", "--json", "list", "ruleset", NULL};
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	bool started =
		posix_spawnp(&child, "nft", &actions, NULL, (char *const *)arguments, environ) == 0;
	FILE *output = fdopen(ends[0], "r");

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);

	json_t *ruleset = json_loadf(output, 0, NULL);

	fclose(output);
	if (started)
		waitpid(child, NULL, 0);
	return ruleset;
}

void checkup_firewall(json_t *findings, uint16_t udp_port)
{
	json_t *ruleset = list_ruleset();

	if (ruleset != NULL) {
		checkup_ruleset(findings, ruleset, udp_port);
	} else {
		checkup_add(findings, "firewall", VERDICT_NOTE,
			    "its rules cannot be read without root and nft");
		checkup_remedy(findings, "make sure that UDP port %u and IGMP are allowed in",
			       udp_port);
	}
	json_decref(ruleset);
}
