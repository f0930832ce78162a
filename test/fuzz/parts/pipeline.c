/* A pipeline file, and after a NUL, pairs of a flag and its value. */
#include <string.h>

#include "base/memory.h"
#include "fuzz/harness/target.h"
#include "pipeline/compare.h"
#include "pipeline/reference.h"

static const char least[] = "[port lan]\ndevice = eth1\n";
static const char most[] =
	"[node]\nversion = 1\nname = n1\nkey = a.key\npeers = 10.1.0.1, 10.1.0.2:9 # two\n"
	"[pool large]\nsize = '128M'\n"
	"[port lan]\ndevice = eth1\naddress = 10.0.0.101/24\ngateway = 10.0.0.1\n"
	"[port east]\ndevice = 0000:3b:00.0\nmtu = 9000\n"
	"[lcore 0]\nports = east\nstages = forward\npoll = always\n[lcore 1]\n"
	"[inbox]\npath = /srv/data\nmode = 0640\n"
	"[iwarp echo]\nlisten = 10.0.0.101:7174\nserve = rping\nmarkers = yes\n"
	"[service web]\nconnect = localhost:80\n"
	"[tree prices]\ngroup = 239.1.2.3:5000\nfrom = lan\nto = east\n"
	"[metrics]\nport = 9471\n[tunnel ssh]\nlisten = 127.0.0.1:2222\nnode = n2\n";

static bool set_flags(struct pipeline *pipeline, struct reader *input, struct error *error)
{
	const char *flags[PIPELINE_FLAGS_MAX];
	size_t count = pipeline_flags(flags);
	bool ok = true;

	while (ok && input->left > 0) {
		const char *flag = flags[read_u8(input) % count];
		char *value = input_text(input);

		ok = pipeline_set_flag(pipeline, flag, value, error);
		free(value);
	}
	return ok;
}

/* NULL if it is refused. */
static struct pipeline *load(struct reader input)
{
	struct pipeline *pipeline = pipeline_new();
	char *text = input_text(&input);
	struct error error = {""};
	bool ok = pipeline_read_file(pipeline, input_file(reader_of(text, strlen(text))), &error) &&
		  set_flags(pipeline, &input, &error) && pipeline_finish(pipeline, &error);

	free(text);
	if (ok)
		return pipeline;
	assert_string_not_equal(error.text, "");
	pipeline_free(pipeline);
	return NULL;
}

/* What a node takes for granted. */
static void check(const struct pipeline *pipeline)
{
	assert_in_range(pipeline->port_count, 1, PORTS_MAX);
	assert_in_range(pipeline->lcore_count, 1, LCORES_MAX);
	for (size_t port = 0; port < pipeline->port_count; port++) {
		size_t pollers = 0;

		assert_non_null(pipeline->ports[port].device);
		for (size_t i = 0; i < pipeline->lcore_count; i++)
			pollers += pipeline->lcores[i].receives[port];
		assert_true(pollers > 0);
	}
	for (size_t i = 0; i < pipeline->tree_count; i++)
		assert_true(pipeline->trees[i].from < pipeline->port_count);
}

static void print(const struct pipeline *pipeline)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	pipeline_print(pipeline, out);
	assert_int_equal(fclose(out), 0);
	free(text);
}

/* Returns whether a reload from one to the other would do nothing. */
static bool same(const struct pipeline *running, const struct pipeline *wanted)
{
	struct word_list changes = {0};
	struct error error;
	bool is_same = pipeline_compare(running, wanted, &changes, &error) && changes.count == 0;

	word_list_release(&changes);
	return is_same;
}

static void run(struct reader input)
{
	struct pipeline *pipeline = load(input);

	if (pipeline == NULL)
		return;

	struct pipeline *other = load(reader_of(most, strlen(most)));

	check(pipeline);
	print(pipeline);
	assert_true(same(pipeline, pipeline));
	assert_int_equal(same(pipeline, other), same(other, pipeline));
	pipeline_free(other);
	pipeline_free(pipeline);
}

static void sow(struct seeds *seeds)
{
	static const char *const values[] = {"eth2", "0-1", "2"};
	const char *flags[PIPELINE_FLAGS_MAX];
	size_t count = pipeline_flags(flags);

	seeds_add_text(seeds, most);
	for (size_t i = 0; i < count * ARRAY_SIZE(values); i++) {
		struct writer seed = {0};

		write_bytes(&seed, least, sizeof(least));
		write_u8(&seed, (uint8_t)(i % count));
		write_bytes(&seed, values[i / count], strlen(values[i / count]));
		seeds_add_written(seeds, &seed);
	}
}

const struct part pipeline_part = {run, sow, .has_edits = false};
