/*
 * `cast` and `copy`. An agent in this process touches the user's files, and the node is handed a
 * socket to it. The attachment is the receivers, the nodes left out, and for a pull its path.
 */
#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "client/jobs.h"
#include "client/progress.h"
#include "control/interrupt.h"
#include "store/agent.h"

struct plan {
	struct job *job;
	struct log warnings;
	struct node_list to;
	struct node_list except;
	const char *into; /* in the inboxes; for a pull, on this host */
	const char *pull; /* the remote path, or NULL */
};

static void warn(struct log *log, enum log_level level UNUSED, const char *line)
{
	client_complain(CONTAINER_OF(log, struct plan, warnings)->job->client, line);
}

static bool check_sources(struct job *job)
{
	const struct value *paths = &job->invocation->arguments[0];
	bool renamed = invocation_has(job->invocation, OPTION_AS);

	if (renamed && paths->count > 1)
		return job_misuse(job, "--as names one path, and %zu are given", paths->count);
	for (size_t i = 0; i < paths->count; i++) {
		if (strcmp(paths->texts[i], "-") != 0)
			continue;
		if (!renamed)
			return job_misuse(job, "standard input needs a name: - --as NAME");
		if (job->client->in_shell)
			return job_misuse(job,
					  "standard input holds commands, so - cannot be sent");
	}
	return true;
}

static struct agent *start_agent(struct plan *plan)
{
	const struct invocation *invocation = plan->job->invocation;
	struct selection selection = {
		.paths = invocation->arguments[0].texts,
		.path_count = invocation->arguments[0].count,
		.into = plan->into,
		.as = invocation->options[OPTION_AS].text,
		.excludes = invocation->options[OPTION_EXCLUDE].texts,
		.exclude_count = invocation->options[OPTION_EXCLUDE].count,
		.follow = invocation_has(invocation, OPTION_FOLLOW),
	};

	if (plan->pull != NULL)
		return agent_receive(plan->pull, plan->into, &plan->job->error);
	plan->warnings.write = warn;
	return agent_send(&selection, &plan->warnings, &plan->job->error);
}

static json_t *carry_out(struct plan *plan)
{
	struct job *job = plan->job;
	struct progress_bar bar = {.terminal = job->client->err};
	struct question question = {
		.has_descriptor = true, .progress = progress_bar_draw, .context = &bar};
	/* A missing daemon is reported before a long walk. */
	struct channel *channel = check_sources(job) ? job_connect(job) : NULL;

	if (channel == NULL)
		return NULL;

	struct agent *agent = start_agent(plan);

	if (agent != NULL && interrupt_take()) {
		error_set(&job->error, "interrupted");
		agent_free(agent);
		agent = NULL;
	}
	if (agent == NULL) {
		channel->close(channel);
		return NULL;
	}
	question.descriptor = agent_take_socket(agent);
	node_list_write(&plan->to, &question.attachment);
	node_list_write(&plan->except, &question.attachment);
	if (plan->pull != NULL)
		write_string(&question.attachment, plan->pull);

	json_t *result = job_converse(job, channel, &question);

	agent_free(agent);
	return result;
}

json_t *run_cast(struct job *job)
{
	const struct value *options = job->invocation->options;
	struct plan plan = {.job = job, .into = options[OPTION_INTO].text};
	json_t *result = NULL;

	if (job_read_nodes(job, &options[OPTION_TO], &plan.to) &&
	    job_read_nodes(job, &options[OPTION_EXCEPT], &plan.except))
		result = carry_out(&plan);
	node_list_release(&plan.to);
	node_list_release(&plan.except);
	return result;
}

/* What follows "NODE:", or NULL for a local path. As for scp, a colon counts only before any '/'.
 */
static const char *remote_path(const char *operand)
{
	size_t length = strcspn(operand, ":/");

	return length > 0 && operand[length] == ':' ? operand + length + 1 : NULL;
}

static bool choose_peer(struct plan *plan, const char *operand)
{
	char *name = string_format("%.*s", (int)strcspn(operand, ":"), operand);
	struct error error;
	bool ok = node_list_add_name(&plan->to, name, &error) ||
		  job_misuse(plan->job, "%s", error.text);

	free(name);
	return ok;
}

static bool plan_pull(struct plan *plan, const char *source, const char *destination)
{
	struct job *job = plan->job;

	plan->pull = remote_path(source);
	plan->into = destination;
	if (remote_path(destination) != NULL)
		return job_misuse(
			job,
			"both %s and %s are on other nodes; write a local name that holds "
			"a colon as ./NAME",
			source, destination);
	if (job->invocation->arguments[0].count > 1)
		return job_misuse(job, "%s is on another node, so it must be the only source",
				  source);
	if (invocation_has(job->invocation, OPTION_AS))
		return job_misuse(job, "--as is only for sending");
	if (strlen(plan->pull) >= PATH_MAX)
		return job_misuse(job, "the remote path is longer than %d bytes", PATH_MAX - 1);
	return choose_peer(plan, source);
}

static bool plan_copy(struct plan *plan)
{
	const struct value *sources = &plan->job->invocation->arguments[0];
	const char *destination = plan->job->invocation->arguments[1].text;
	const char *folder = remote_path(destination);

	for (size_t i = 0; i < sources->count; i++)
		if (remote_path(sources->texts[i]) != NULL)
			return plan_pull(plan, sources->texts[i], destination);
	if (folder == NULL)
		return job_misuse(
			plan->job,
			"neither side names a node; write NODE:DIR, or NODE: for the inbox "
			"itself");
	plan->into = folder[0] != '\0' ? folder : NULL;
	return choose_peer(plan, destination);
}

json_t *run_copy(struct job *job)
{
	struct plan plan = {.job = job};
	json_t *result = plan_copy(&plan) ? carry_out(&plan) : NULL;

	node_list_release(&plan.to);
	return result;
}
