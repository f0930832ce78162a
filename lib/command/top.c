/* `top`: two samples an interval apart, and the rates between them. */
#include "base/memory.h"
#include "client/show.h"
#include "command/survey.h"

struct watching {
	struct node *node;
	struct call *call;
	struct timer interval;
	json_t *samples[2];
	size_t taken;
	struct error cause; /* of a cancellation */
};

static void look(struct lcore *lcore, void *context)
{
	struct watching *self = context;
	json_t *sample = self->samples[self->taken];

	survey_ports(lcore, sample);
	survey_streams(lcore, sample);
	survey_casts(lcore, sample);
	json_object_set_new(sample, "seconds", json_seconds(loop_now_ns(lcore->loop)));
}

/* The row's members under these keys, which end with NULL, as one text. free() it. */
static char *identity(const json_t *row, const char *const *keys)
{
	json_t *members = json_array();

	for (; *keys != NULL; keys++)
		json_array_append(members, json_object_get(row, *keys));

	char *text = json_dumps(members, JSON_COMPACT);

	json_decref(members);
	return text;
}

typedef void rates_fn(json_t *row, const json_t *earlier, uint64_t elapsed_ns);

/* Pairs each row with its earlier self, or with NULL. Rows that are alike pair in order. */
static void add_rates(json_t *rows, const json_t *earlier_rows, const char *const *keys,
		      rates_fn *add, uint64_t elapsed_ns)
{
	json_t *earlier = json_object();
	json_t *row;
	size_t i;

	json_array_foreach(earlier_rows, i, row) {
		char *key = identity(row, keys);

		if (json_object_get(earlier, key) == NULL)
			json_object_set_new(earlier, key, json_array());
		json_array_append(json_object_get(earlier, key), row);
		free(key);
	}
	json_array_foreach(rows, i, row) {
		char *key = identity(row, keys);
		json_t *alike = json_object_get(earlier, key);

		add(row, json_array_get(alike, 0), elapsed_ns);
		json_array_remove(alike, 0);
		free(key);
	}
	json_decref(earlier);
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

static json_t *bit_rate(const json_t *row, const json_t *earlier, const char *key, uint64_t ns)
{
	return json_count(per_second(8 * json_count_since(row, earlier, key), ns));
}

static void add_path_rates(json_t *row, const json_t *earlier, uint64_t elapsed_ns)
{
	json_object_set_new(row, "tx_bps", bit_rate(row, earlier, "sent_bytes", elapsed_ns));
	json_object_set_new(row, "rx_bps", bit_rate(row, earlier, "received_bytes", elapsed_ns));
}

static void add_cast_rate(json_t *row, const json_t *earlier, uint64_t elapsed_ns)
{
	uint64_t running_ns = MIN(elapsed_ns, json_get_ns(row, "seconds"));

	json_object_set_new(row, "rate_bps", bit_rate(row, earlier, "done_bytes", running_ns));
}

static json_t *compare(const struct node *node, const json_t *before, json_t *after)
{
	uint64_t elapsed_ns = json_get_ns(after, "seconds") - json_get_ns(before, "seconds");
	json_t *earlier_paths = paths_of(before);
	json_t *paths = paths_of(after);
	json_t *ports = json_object_get(after, "ports");
	json_t *casts = json_object_get(after, "casts");

	add_rates(ports, json_object_get(before, "ports"), KEYS("name"), survey_add_port_rates,
		  elapsed_ns);
	add_rates(paths, earlier_paths, KEYS("peer", "lcore", "peer_lcore", "port", "address"),
		  add_path_rates, elapsed_ns);
	add_rates(casts, json_object_get(before, "casts"), KEYS("sender", "name"), add_cast_rate,
		  elapsed_ns);
	json_decref(earlier_paths);
	return json_pack("{ss so sb sO so sO}", "node", node->name, "seconds",
			 json_seconds(elapsed_ns), "simulated", node->simulated, "ports", ports,
			 "paths", paths, "casts", casts);
}

static void sampled(void *context)
{
	struct watching *self = context;
	const struct invocation *invocation = call_invocation(self->call);

	if (self->cause.text[0] != '\0') {
		call_fail(self->call, "%s", self->cause.text);
	} else if (self->taken++ == 0) {
		timer_set_after(&self->interval, invocation->options[OPTION_INTERVAL].number);
		return;
	} else {
		call_finish(self->call, compare(self->node, self->samples[0], self->samples[1]));
	}
	json_decref(self->samples[0]);
	json_decref(self->samples[1]);
	free(self);
}

static void sample(void *context)
{
	struct watching *self = context;

	self->samples[self->taken] = json_pack("{s[] s[] s[]}", "ports", "associations", "casts");
	node_visit(self->node, look, sampled, self);
}

static void cancel(void *context, const char *cause)
{
	struct watching *self = context;

	error_set(&self->cause, "%s", cause);
	if (timer_is_set(&self->interval))
		timer_set_now(&self->interval);
}

void command_top(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	struct watching *self = NEW(struct watching);

	self->node = node;
	self->call = call;
	timer_init(&self->interval, node->control->timers, sample, self);
	call_on_cancel(call, cancel, self);
	sample(self);
}
