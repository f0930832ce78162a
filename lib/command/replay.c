/* `weft replay`: lists the FPDUs of a capture, or feeds it to a node. */
#include "command/replay.h"

#include <signal.h>

#include "client/job.h"
#include "command/command.h"
#include "replay/feed.h"
#include "replay/follow.h"
#include "replay/listing.h"

static void complain(const char *text)
{
	client_complain(&(struct client){.out = stdout, .err = stderr}, text);
}

/* Ends the JSON result, after the rows if there were any. */
static void print_outcome(const char *before, bool ok, const struct error *error)
{
	json_t *outcome =
		json_pack("{sb so*}", "ok", ok, "error", ok ? NULL : json_text(error->text));

	fputs(before, stdout);
	json_dumpf(outcome, stdout, JSON_EMBED);
	puts("}");
	json_decref(outcome);
}

static bool list(const struct invocation *invocation, struct error *error)
{
	bool json = invocation_has(invocation, OPTION_JSON);
	enum listing_format plain =
		invocation_has(invocation, OPTION_TSV) ? LISTING_TSV : LISTING_TABLE;
	uint64_t connections;
	struct listing listing;

	signal(SIGPIPE, SIG_DFL); /* `| head` ends it, without reading the rest of the capture */
	if (json)
		fputs("{\"fpdus\": [", stdout);
	listing_start(&listing, stdout, json ? LISTING_JSON : plain);

	bool ok = follow_capture(invocation->arguments[0].text, &listing.watcher, &connections,
				 error);

	if (ok)
		listing_finish(&listing);
	if (json)
		print_outcome("], ", ok, error);
	if (ok && connections == 0)
		complain("no TCP connection in the capture begins with an MPA Request");
	return ok;
}

static bool feed(const struct invocation *invocation, struct error *error)
{
	const struct value *options = invocation->options;
	struct timers timers = {0};
	const struct replay_setup setup = {
		.pipeline_path = options[OPTION_PIPELINE].text,
		.inbox = options[OPTION_INBOX].text,
		.seed = options[OPTION_SEED].number,
		.timers = &timers,
		.commands = commands_start,
		.logs = invocation_has(invocation, OPTION_LOG),
	};
	struct replay_node node;
	bool ok =
		replay_node_open(&node, &setup, error) &&
		feed_capture(&node, invocation->arguments[0].text, options[OPTION_OUT].text, error);

	node.client.json = invocation_has(invocation, OPTION_JSON);
	if (ok && client_run_text(&node.client, "show counters") != EXIT_WORKED)
		ok = error_set(error, "cannot show the counters");

	size_t lost = replay_node_close(&node);

	timers_release(&timers);
	if (ok && lost > 0)
		return error_set(error, "%zu packet buffers did not come back; this is a bug",
				 lost);
	return ok;
}

static bool check_options(const struct invocation *invocation, struct error *error)
{
	static const enum option_id of_node[] = {OPTION_OUT, OPTION_INBOX, OPTION_SEED, OPTION_LOG};
	bool feeds = invocation_has(invocation, OPTION_PIPELINE);

	if (invocation_has(invocation, OPTION_TSV) &&
	    (feeds || invocation_has(invocation, OPTION_JSON)))
		return error_set(error, "--tsv goes with neither -c nor --json");
	for (size_t i = 0; i < ARRAY_SIZE(of_node); i++)
		if (!feeds && invocation_has(invocation, of_node[i]))
			return error_set(error,
					 "--%s needs a node to feed; name its pipeline with -c",
					 option_table[of_node[i]].name);
	return true;
}

enum exit_status replay_command(const struct invocation *invocation)
{
	bool feeds = invocation_has(invocation, OPTION_PIPELINE);
	struct error error;
	bool usable = check_options(invocation, &error);
	bool ok = usable && (feeds ? feed : list)(invocation, &error);

	if (!ok && invocation_has(invocation, OPTION_JSON) && (feeds || !usable))
		print_outcome("{", ok, &error);
	if (ok && (fflush(stdout) != 0 || ferror(stdout)))
		ok = error_errno(&error, "cannot write the result");
	if (ok)
		return EXIT_WORKED;
	complain(error.text);
	return usable ? EXIT_FAILED : EXIT_USAGE;
}
