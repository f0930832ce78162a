/* `weft lab`: builds a lab from the options, and runs the user's commands in it. */
#include "base/memory.h"
#include "client/job.h"
#include "command/lab_session.h"
#include "topology/load.h"

static enum exit_status complain(enum exit_status status, const struct error *error)
{
	client_complain(&(struct client){.out = stdout, .err = stderr}, error->text);
	return status;
}

static bool configure(const struct invocation *invocation, struct lab_config *config,
		      struct error *error)
{
	const struct value *options = invocation->options;

	if (options[OPTION_FILE].count + options[OPTION_EXECUTE].count > 1)
		return error_set(error, "give one -f or one -e");

	struct topology *topology = topology_load(invocation->arguments[0].text, error);

	if (topology == NULL)
		return false;
	if (invocation_has(invocation, OPTION_LINK_RATE))
		for (size_t i = 0; i < topology->end_count; i++)
			topology->ends[i].rate_bps =
				MIN(topology->ends[i].rate_bps, options[OPTION_LINK_RATE].number);
	*config = lab_defaults(topology);
	config->link.rate_bps = options[OPTION_LINK_RATE].number;
	config->link.delay_ns = options[OPTION_DELAY].number;
	config->link.loss = options[OPTION_LOSS].fraction;
	config->link.reorder = options[OPTION_REORDER].fraction;
	config->mtu = (uint16_t)options[OPTION_MTU].number;
	config->seed = options[OPTION_SEED].number;
	config->dir = options[OPTION_DIR].text;
	config->log = invocation_has(invocation, OPTION_LOG) ? stderr : NULL;
	config->link.blocks_multicast = invocation_has(invocation, OPTION_NO_MULTICAST);
	return true;
}

static enum exit_status run_commands(struct lab *lab, const struct invocation *invocation)
{
	const char *file = invocation->options[OPTION_FILE].text;
	const char *text = invocation->options[OPTION_EXECUTE].text;
	struct lab_session session;
	enum exit_status status;

	lab_session_open(&session, lab, stdout, stderr);
	session.client.json = invocation_has(invocation, OPTION_JSON);
	if (file != NULL)
		status = client_run_file(&session.client, file);
	else if (text != NULL)
		status = client_run_text(&session.client, text);
	else
		status = client_run_shell(&session.client, "lab> ");
	lab_session_close(&session);
	return status;
}

enum exit_status lab_command(const struct invocation *invocation)
{
	struct lab_config config;
	struct error error;

	if (!configure(invocation, &config, &error))
		return complain(EXIT_USAGE, &error);

	struct lab *lab = lab_new(&config, &error);

	if (lab == NULL)
		return complain(EXIT_FAILED, &error);

	enum exit_status status;

	/* Otherwise a cast would leave out the nodes never heard, and seem to have worked. */
	if (lab_settle(lab)) {
		status = run_commands(lab, invocation);
	} else {
		error_set(&error, "the nodes did not all find each other; lower --loss or --delay, "
				  "or raise --rate");
		status = complain(EXIT_FAILED, &error);
	}

	size_t lost = lab_free(lab);

	if (lost == 0)
		return status;
	error_set(&error, "%zu packet buffers did not come back; this is a bug", lost);
	return complain(EXIT_FAILED, &error);
}
