/* Runs one command: finds its kind, and prints its result or its error. */
#include "client/client.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/jobs.h"
#include "client/order.h"
#include "control/help.h"
#include "control/interrupt.h"

#define JSON_DIGITS 9 /* of a real number: seconds to the nanosecond, and no noise after */

static json_t *run_quit(struct job *job)
{
	job->client->quit = true;
	return json_object();
}

static json_t *run_in_lab(struct job *job)
{
	struct client *client = job->client;

	return client->act(client, job->invocation, &job->error) ? json_object() : NULL;
}

/* Commands of PLACE_ENGINE and PLACE_LAB need no row. */
static const struct job_kind kinds[COMMAND_COUNT] = {
	[COMMAND_CAST] = {run_cast, print_transfer},
	[COMMAND_COPY] = {run_copy, print_transfer},
	[COMMAND_SHOW_NODES] = {job_ask_plainly, print_nodes},
	[COMMAND_SHOW_PORTS] = {job_ask_plainly, print_ports},
	[COMMAND_SHOW_ROUTES] = {job_ask_plainly, print_routes},
	[COMMAND_SHOW_STREAMS] = {job_ask_plainly, print_streams},
	[COMMAND_SHOW_CASTS] = {job_ask_plainly, print_casts},
	[COMMAND_SHOW_PROGRAMS] = {job_ask_plainly, print_programs},
	[COMMAND_SHOW_COUNTERS] = {job_ask_plainly, print_counters},
	[COMMAND_SHOW_POOLS] = {job_ask_plainly, print_pools},
	[COMMAND_SHOW_PIPELINE] = {run_show_pipeline, print_pipeline},
	[COMMAND_RELOAD] = {job_ask_plainly, print_reload},
	[COMMAND_WAIT_NODES] = {run_wait_nodes, print_wait_nodes},
	[COMMAND_FORGET] = {run_forget, NULL},
	[COMMAND_SHOW_MAP] = {run_show_map, print_map},
	[COMMAND_CHECK_MAP] = {run_check_map, print_check_map},
	[COMMAND_REDISCOVER] = {job_ask_plainly, print_rediscover},
	[COMMAND_KEY_NEW] = {run_key_new, print_key_new},
	[COMMAND_DOCTOR] = {run_doctor, print_doctor},
	[COMMAND_PERF_SEND] = {run_perf, print_perf},
	[COMMAND_PERF_WRITE] = {run_perf, print_perf},
	[COMMAND_PERF_READ] = {run_perf, print_perf},
	[COMMAND_PERF_PING] = {run_perf, print_perf},
	[COMMAND_PERF_BROADCAST] = {run_perf_group, print_perf_group},
	[COMMAND_PERF_SCATTER] = {run_perf_group, print_perf_group},
	[COMMAND_PERF_GATHER] = {run_perf_group, print_perf_group},
	[COMMAND_PERF_ALLGATHER] = {run_perf_group, print_perf_group},
	[COMMAND_PERF_ALLTOALL] = {run_perf_group, print_perf_group},
	[COMMAND_PERF_REDUCE] = {run_perf_group, print_perf_group},
	[COMMAND_PERF_ALLREDUCE] = {run_perf_group, print_perf_group},
	[COMMAND_PERF_BARRIER] = {run_perf_group, print_perf_group},
	[COMMAND_PLAN_BROADCAST] = {run_plan, print_plan},
	[COMMAND_PLAN_SCATTER] = {run_plan, print_plan},
	[COMMAND_PLAN_GATHER] = {run_plan, print_plan},
	[COMMAND_PLAN_ALLGATHER] = {run_plan, print_plan},
	[COMMAND_PLAN_ALLTOALL] = {run_plan, print_plan},
	[COMMAND_PLAN_REDUCE] = {run_plan, print_plan},
	[COMMAND_PLAN_ALLREDUCE] = {run_plan, print_plan},
	[COMMAND_PLAN_BARRIER] = {run_plan, print_plan},
	[COMMAND_PLAN_TRADEOFF] = {run_plan_tradeoff, print_plan_tradeoff},
	[COMMAND_PLAN_MULTICAST] = {run_plan_multicast, print_plan_multicast},
	[COMMAND_RPING] = {run_rping, print_rping},
	[COMMAND_TOP] = {run_top, print_top},
	[COMMAND_CAPTURE] = {run_capture, NULL},
	[COMMAND_SHOW_PORT] = {job_ask_plainly, print_port},
	[COMMAND_SHOW_CONFIG] = {job_ask_plainly, print_config},
	[COMMAND_SET_FWD] = {job_ask_plainly, print_config},
	[COMMAND_STOP] = {job_ask_plainly, print_stop},
	[COMMAND_COMPLETE] = {run_complete, print_complete},
	[COMMAND_HELP] = {run_help, print_help},
	[COMMAND_QUIT] = {run_quit, NULL},
};

static const struct job_kind *kind_of(const struct invocation *invocation)
{
	static const struct job_kind in_lab = {run_in_lab, NULL};
	static const struct job_kind plain = {job_ask_plainly, NULL};

	if (invocation_has(invocation, OPTION_HELP))
		return &kinds[COMMAND_HELP];
	if (invocation->command->place == PLACE_LAB)
		return &in_lab;
	return kinds[invocation->id].run != NULL ? &kinds[invocation->id] : &plain;
}

void client_complain(struct client *client, const char *text)
{
	char *escaped = text_escape(text);

	fflush(client->out);
	fprintf(client->err, "weft: %s\n", escaped);
	free(escaped);
}

void client_print_json(FILE *out, bool ok, const json_t *result)
{
	json_t *whole = json_pack("{sb}", "ok", ok);

	json_object_update(whole, (json_t *)result);
	json_dumpf(whole, out, JSON_REAL_PRECISION(JSON_DIGITS));
	fputc('\n', out);
	json_decref(whole);
}

static void print_failure(struct client *client, bool as_json, const char *text)
{
	if (as_json) {
		json_t *result = json_pack("{so}", "error", json_text(text));

		client_print_json(client->out, false, result);
		json_decref(result);
	}
	client_complain(client, text);
}

enum exit_status client_refuse(struct client *client, const struct order *order, const char *cause)
{
	print_failure(client, client->json || order->json, cause);
	if (order->invocation.command != NULL)
		help_usage(client->err, order->invocation.command);
	return EXIT_USAGE;
}

static enum exit_status run_job(struct client *client, const struct order *order)
{
	const struct job_kind *kind = kind_of(&order->invocation);
	struct job job = {.client = client, .invocation = &order->invocation, .node = order->node};
	bool as_json = client->json || order->json;

	job.as_json = as_json;
	interrupt_catch();

	json_t *result = kind->run(&job);

	client->interrupted = interrupt_release();
	if (result == NULL && job.misused)
		return client_refuse(client, order, job.error.text);
	if (result == NULL) {
		print_failure(client, as_json, job.error.text);
		return EXIT_FAILED;
	}

	bool ok = !json_is_false(json_object_get(result, "ok"));

	if (as_json)
		client_print_json(client->out, ok, result);
	else if (kind->print != NULL)
		kind->print(client->out, result);
	if (*json_get_text(result, "error") != '\0')
		client_complain(client, json_get_text(result, "error"));
	json_decref(result);
	return ok ? EXIT_WORKED : EXIT_FAILED;
}

enum exit_status client_obey(struct client *client, const struct order *order)
{
	const struct invocation *invocation = &order->invocation;

	if (invocation->command->place == PLACE_ENGINE && !invocation_has(invocation, OPTION_HELP))
		return client->run_engine(client, invocation);
	if (invocation->id == COMMAND_LOAD && !invocation_has(invocation, OPTION_HELP))
		return client_run_given(client, invocation, invocation->arguments[0].text, NULL);

	enum exit_status status = run_job(client, order);

	if (fflush(client->out) == 0 && !ferror(client->out))
		return status;

	struct error error;

	error_errno(&error, "cannot write the result");
	client_complain(client, error.text);
	return MAX(status, EXIT_FAILED);
}
