/* `perf`: measures each size in turn, with its streams spread over the lcores of their stage. */
#include "perf/perf.h"

#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "command/errand.h"
#include "control/size_list.h"

#define ONE_SIZE_NS (5 * SECOND_NS)
#define SWEEP_STEP_NS SECOND_NS
#define SIMULATED_NS (20 * MILLISECOND_NS)

/* One lcore's streams. */
struct share {
	struct errand errand;
	struct sweep *sweep;
	struct perf_request request;
	struct perf_result result;
	struct perf *perf;
	bool running;
};

struct sweep {
	struct node *node;
	struct call *call;
	struct size_list sizes;
	json_t *rows;	    /* one for each size that is done */
	struct error error; /* the first; empty if there is none */
	unsigned int running;
	unsigned int share_count;
	struct share shares[];
};

static void measure_next(struct sweep *sweep);

static enum perf_mode mode_of(const struct invocation *invocation)
{
	static const enum perf_mode modes[COMMAND_COUNT] = {
		[COMMAND_PERF_SEND] = PERF_SEND,
		[COMMAND_PERF_WRITE] = PERF_WRITE,
		[COMMAND_PERF_READ] = PERF_READ,
		[COMMAND_PERF_PING] = PERF_PING,
	};

	return modes[invocation->id];
}

static void add_round_trips(json_t *row, const struct histogram *times)
{
	json_object_update_new(
		row, json_pack("{so so so so so so so}", "min_seconds", json_seconds(times->min_ns),
			       "mean_seconds", json_seconds(times->sum_ns / times->count),
			       "p50_seconds", json_seconds(histogram_percentile(times, 0.5)),
			       "p90_seconds", json_seconds(histogram_percentile(times, 0.9)),
			       "p99_seconds", json_seconds(histogram_percentile(times, 0.99)),
			       "p999_seconds", json_seconds(histogram_percentile(times, 0.999)),
			       "max_seconds", json_seconds(times->max_ns)));
}

static json_t *sum_up(struct sweep *sweep)
{
	struct perf_result *sum = &sweep->shares[0].result;
	size_t size = sweep->shares[0].request.size;

	for (unsigned int i = 1; i < sweep->share_count; i++) {
		const struct perf_result *result = &sweep->shares[i].result;

		sum->messages += result->messages;
		sum->elapsed_ns = MAX(sum->elapsed_ns, result->elapsed_ns);
		sum->longest_pause_ns = MAX(sum->longest_pause_ns, result->longest_pause_ns);
		histogram_merge(&sum->round_trips, &result->round_trips);
	}

	json_t *row = json_pack(
		"{so so so so so so*}", "size", json_count(size), "messages",
		json_count(sum->messages), "seconds", json_seconds(sum->elapsed_ns),
		"messages_per_second", json_count(per_second(sum->messages, sum->elapsed_ns)),
		"rate_bps", json_count(per_second(sum->messages * size * 8, sum->elapsed_ns)),
		"bulk_rate_bps",
		sum->bulk_ns > 0 ? json_count(per_second(sum->bulk_bytes * 8, sum->bulk_ns))
				 : NULL);

	if (sweep->shares[0].request.mode == PERF_SEND)
		json_object_set_new(row, "longest_pause_seconds",
				    json_seconds(sum->longest_pause_ns));
	if (sum->round_trips.count > 0)
		add_round_trips(row, &sum->round_trips);
	return row;
}

static void conclude(struct sweep *sweep)
{
	const struct invocation *invocation = call_invocation(sweep->call);
	bool ok = sweep->error.text[0] == '\0';

	call_finish(sweep->call,
		    json_pack("{sb so ss so sb so}", "ok", ok, "error",
			      json_text(ok ? NULL : sweep->error.text), "node",
			      invocation->arguments[0].text, "streams",
			      json_count(invocation->options[OPTION_STREAMS].number), "simulated",
			      sweep->node->simulated, "results", sweep->rows));
	free(sweep);
}

static void stop_sweep(void *context, const char *cause)
{
	struct sweep *sweep = context;

	if (sweep->error.text[0] != '\0')
		return;
	error_set(&sweep->error, "%s", cause);
	for (unsigned int i = 0; i < sweep->share_count; i++)
		if (sweep->shares[i].running)
			errand_cancel(&sweep->shares[i].errand, cause);
}

static struct share *share_of(struct errand *errand)
{
	return CONTAINER_OF(errand, struct share, errand);
}

static void measured(void *context)
{
	errand_done(context);
}

static void start_share(struct errand *errand)
{
	struct share *share = share_of(errand);

	share->perf = perf_start(errand->lcore->loop, errand->lcore->streams, &share->request);
}

static void cancel_share(struct errand *errand, const char *cause)
{
	perf_cancel(share_of(errand)->perf, cause);
}

static void finish_share(struct errand *errand)
{
	struct share *share = share_of(errand);
	struct sweep *sweep = share->sweep;

	share->running = false;
	if (share->result.error.text[0] != '\0')
		stop_sweep(sweep, share->result.error.text);
	if (--sweep->running > 0)
		return;
	if (sweep->error.text[0] == '\0')
		json_array_append_new(sweep->rows, sum_up(sweep));
	if (sweep->error.text[0] == '\0' && json_array_size(sweep->rows) < sweep->sizes.count)
		measure_next(sweep);
	else
		conclude(sweep);
}

static uint64_t duration_of(const struct sweep *sweep)
{
	const struct value *time = &call_invocation(sweep->call)->options[OPTION_TIME];

	if (time->count > 0)
		return time->number;
	if (sweep->node->simulated)
		return SIMULATED_NS;
	return sweep->sizes.count > 1 ? SWEEP_STEP_NS : ONE_SIZE_NS;
}

static void measure_next(struct sweep *sweep)
{
	static const struct errand_kind kind = {start_share, NULL, cancel_share, finish_share};
	const struct invocation *invocation = call_invocation(sweep->call);
	unsigned int streams = (unsigned int)invocation->options[OPTION_STREAMS].number;
	size_t step = json_array_size(sweep->rows);
	struct node *node = sweep->node;

	call_progress(sweep->call,
		      json_pack("{so so so}", "size", json_count(sweep->sizes.sizes[step]), "step",
				json_count(step + 1), "steps", json_count(sweep->sizes.count)));
	sweep->running = sweep->share_count;
	for (unsigned int i = 0; i < sweep->share_count; i++) {
		struct share *share = &sweep->shares[i];

		*share = (struct share){.sweep = sweep, .running = true};
		share->request = (struct perf_request){
			.peer = invocation->arguments[0].text,
			.home = (uint8_t)i,
			.mode = mode_of(invocation),
			.size = sweep->sizes.sizes[step],
			.duration_ns = duration_of(sweep),
			.streams = (streams + i) / sweep->share_count,
			.paths = (unsigned int)invocation->options[OPTION_PATHS].number,
			.beside_bulk = i == 0 && invocation_has(invocation, OPTION_BESIDE),
			.result = &share->result,
			.done = measured,
			.context = &share->errand,
		};
		errand_start_share(
			&share->errand, &kind,
			&node->lcores[stage_lcore(&node->pipeline->stages, STAGE_STREAM, i)],
			sweep->call);
	}
}

static bool check_request(const struct node *node, const struct invocation *invocation,
			  struct size_list *sizes, struct error *error)
{
	const char *given = invocation->options[OPTION_SIZE].text;
	enum perf_mode mode = mode_of(invocation);

	if (strcmp(invocation->arguments[0].text, node->name) == 0)
		return error_set(error, "%s is this node; name another", node->name);
	if (!size_list_parse(sizes,
			     given != NULL	 ? given
			     : mode == PERF_PING ? "64"
						 : "64k",
			     error))
		return false;
	for (size_t i = 0; i < sizes->count; i++)
		if (sizes->sizes[i] > perf_size_max(mode))
			return error_set(error, "--size: %s takes at most %s",
					 invocation->command->name,
					 format_size(perf_size_max(mode)).text);
	return true;
}

void command_perf(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	const struct invocation *invocation = call_invocation(call);
	size_t count = MIN(invocation->options[OPTION_STREAMS].number,
			   stage_lcore_count(&node->pipeline->stages, STAGE_STREAM));
	struct sweep *sweep = memory_zeroed(1, sizeof(*sweep) + count * sizeof(sweep->shares[0]));

	if (!check_request(node, invocation, &sweep->sizes, &sweep->error)) {
		call_fail(call, "%s", sweep->error.text);
		free(sweep);
		return;
	}
	sweep->node = node;
	sweep->call = call;
	sweep->rows = json_array();
	sweep->share_count = (unsigned int)count;
	call_on_cancel(call, stop_sweep, sweep);
	measure_next(sweep);
}
