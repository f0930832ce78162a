#include "support/soak/soak.h"

#include <glob.h>
#include <inttypes.h>

#include "base/memory.h"
#include "collective/collectives.h"
#include "support/cabling.h"
#include "support/graphs.h"
#include "support/test.h"
#include "transfer/transfer.h"

#define SMALLEST_POOL ((size_t)2 << 20)
#define TYPICAL_JOB_BITS (UINT64_C(8) << 20)
#define TYPICAL_ROUND_TRIPS 20
/* Far beyond every timeout but that of a disk, which no fault here stalls. */
#define PATIENCE_NS (100 * SECOND_NS)
#define LOOK_EVERY_NS (20 * MILLISECOND_NS)

static const struct soak_kind *const kinds[] = {&soak_files, &soak_group, &soak_files};

void soak_note(const struct soak *soak, const char *format, ...)
{
	FILE *log = soak->lab->config.log;
	va_list arguments;

	if (log == NULL)
		return;
	fprintf(log, "[%.6f s simulated] SOAK: ", (double)soak->lab->timers.now_ns / SECOND_NS);
	va_start(arguments, format);
	vfprintf(log, format, arguments);
	va_end(arguments);
	fputc('\n', log);
}

bool soak_one_in(struct soak *soak, unsigned int odds)
{
	return random_below(&soak->random, odds) == 0;
}

uint64_t soak_any_scale(struct soak *soak, uint64_t most)
{
	unsigned int halvings = random_below(&soak->random, 64 - __builtin_clzll(most));

	return 1 + random_below(&soak->random, most >> halvings);
}

unsigned int soak_any_node(struct soak *soak)
{
	return random_below(&soak->random, soak->lab->size);
}

const char *soak_name(const struct soak *soak, unsigned int node)
{
	return soak->lab->members[node].pipeline->node.name;
}

/* ---- The lab ---- */

static void open_lab(struct soak *soak, struct lab_config *config)
{
	struct error error;

	config->log = getenv("WEFT_LOG") != NULL ? stderr : NULL;
	soak->lab = lab_new(config, &error);
	if (soak->lab == NULL)
		fail_msg("%s", error.text);
	assert_true(lab_settle(soak->lab));
	drought_begin(&soak->drought, soak->lab);
	soak->span_ns = TYPICAL_JOB_BITS * SECOND_NS / config->link.rate_bps +
			TYPICAL_ROUND_TRIPS * config->link.delay_ns;
}

static void draw_lab(struct soak *soak, unsigned int seed)
{
	static const char *const shapes[] = {
		"switch:2",    "switch:3",
		"switch:5",    "switch:7",
		"switch:4x2",  "ring:3",
		"ring:5",      "mesh:3x2",
		"spidergon:6", "n1 n2\nn1 n2\nn2 n3\n",
		NULL,	       "n1 n2\nn2 n3\nn3 n4\nn4 n1\nn[1-4] 20mbit\n",
		NULL,	       "n1 n2 n3\nn3 n4 n5\n",
	};
	static const uint64_t rates_mbps[] = {100, 1000, 1000, 10000};
	static const uint64_t delays_us[] = {5, 5, 100, 2000};
	static const size_t queues[] = {128 << 10, 1 << 20};
	static const uint16_t mtus[] = {1500, 1500, 1500, 9000, 9000, 576};
	const char *shape = SOAK_PICK(soak, shapes);
	uint32_t size = 3 + random_below(&soak->random, 4);
	struct lab_config config = lab_defaults(
		shape != NULL ? graph_of(shape) : graph_random(&soak->random, size, size / 2));

	config.seed = seed;
	config.link.rate_bps = SOAK_PICK(soak, rates_mbps) * 1000000;
	config.link.delay_ns = SOAK_PICK(soak, delays_us) * MICROSECOND_NS;
	config.link.queue_bytes = SOAK_PICK(soak, queues);
	config.link.blocks_multicast = soak_one_in(soak, 8);
	config.mtu = SOAK_PICK(soak, mtus);
	config.lcores = 1 + random_below(&soak->random, 2);
	config.pool_bytes = soak_one_in(soak, 3) ? SMALLEST_POOL : 0;
	open_lab(soak, &config);
	soak_note(soak,
		  "%s, %" PRIu64 " bit/s, %" PRIu64
		  " ns, MTU %u, %u lcores, pools %zu, multicast %d",
		  shape != NULL ? shape : "a random graph", config.link.rate_bps,
		  config.link.delay_ns, config.mtu, config.lcores, config.pool_bytes,
		  !config.link.blocks_multicast);
}

static void note_counters(const struct soak *soak, const struct node *node)
{
	struct pool_usage usage[POOL_COUNT];
	struct counters sum = {0};

	pools_usage(node->pools, usage);
	for (size_t i = 0; i < POOL_COUNT; i++)
		soak_note(soak, "%s holds %zu %s buffers", node->name, usage[i].in_use,
			  usage[i].name);
	for (unsigned int i = 0; i < node->lcore_count; i++)
		counters_add(&sum, &node->lcores[i].loop->counters);
	for (const struct counter_group *group = sum.first; group != NULL; group = group->next)
		for (size_t i = 0; i < group->table->count; i++)
			if (group->values[i] != 0)
				soak_note(soak, "%s %s.%s %" PRIu64, node->name,
					  group->table->layer, group->table->counters[i].name,
					  group->values[i]);
	counters_release(&sum);
}

static void note_all_counters(const struct soak *soak)
{
	for (size_t i = 0; i < soak->lab->size; i++)
		if (lab_node(&soak->lab->members[i]) != NULL)
			note_counters(soak, lab_node(&soak->lab->members[i]));
}

static void run_until(struct soak *soak, bool (*condition)(const struct soak *), const char *what)
{
	uint64_t limit_ns = soak->lab->timers.now_ns + PATIENCE_NS;

	while (!condition(soak)) {
		if (soak->lab->timers.now_ns > limit_ns) {
			note_all_counters(soak);
			fail_msg("waited in vain for %s", what);
		}
		lab_run(soak->lab, MIN(soak->span_ns, LOOK_EVERY_NS));
	}
}

/* ---- Jobs ---- */

void soak_job_failed_at(struct soak_job *job, unsigned int node, const char *cause)
{
	const struct soak *soak = job->soak;

	soak_note(soak, "job %u failed at %s: %s", job->number, soak_name(soak, node), cause);
	if (cause == NULL || cause[0] == '\0')
		fail_msg("job %u failed at %s without a cause", job->number, soak_name(soak, node));
	if (!job->cancelled && (soak->harmed & (job->vital | NODE_BIT(node))) == 0) {
		note_all_counters(soak);
		fail_msg("job %u failed at %s, with no fault to blame: %s", job->number,
			 soak_name(soak, node), cause);
	}
	job->failed = true;
}

void soak_job_ended(struct soak_job *job)
{
	soak_note(job->soak, "job %u has ended", job->number);
	assert_true(job->running);
	job->running = false;
	job->soak->running--;
}

static void start_job(void *context)
{
	struct soak_job *job = context;

	job->failed = false;
	job->cancelled = false;
	FOREACH_NODE(node, job->vital)
		job->failed |= lab_node(&job->soak->lab->members[node]) == NULL;
	if (job->failed)
		return;
	soak_note(job->soak, "job %u starts", job->number);
	job->running = true;
	job->soak->running++;
	job->kind->start(job);
}

static void plan_job(struct soak *soak, const struct soak_kind *kind, uint64_t delay_ns)
{
	struct soak_job *job = kind->draw(soak, soak->job_count);

	job->kind = kind;
	job->soak = soak;
	job->number = soak->job_count;
	soak->jobs[soak->job_count++] = job;
	timer_init(&job->timer, &soak->lab->timers, start_job, job);
	timer_set_after(&job->timer, delay_ns);
}

static bool all_is_over(const struct soak *soak)
{
	for (size_t i = 0; i < soak->job_count; i++)
		if (timer_is_set(&soak->jobs[i]->timer))
			return false;
	return soak->running == 0 && soak->faults_pending == 0;
}

static bool maps_are_right(const struct soak *soak)
{
	for (size_t i = 0; i < soak->lab->size; i++)
		if (lab_node(&soak->lab->members[i]) == NULL)
			return false;
	return cabling_find_wrong(soak->lab) == NULL;
}

static void repeat_failed_jobs(struct soak *soak)
{
	run_until(soak, maps_are_right, "the maps to be right again");
	assert_true(lab_settle(soak->lab));
	soak->harmed = 0;
	for (size_t i = 0; i < soak->job_count; i++) {
		soak->totals->failed_jobs += soak->jobs[i]->failed;
		if (soak->jobs[i]->failed)
			start_job(soak->jobs[i]);
	}
	run_until(soak, all_is_over, "the repeated jobs to end");
}

/* Stopping a node would hide what it holds for ever while it runs. */
static bool nothing_is_held(const struct soak *soak)
{
	for (size_t i = 0; i < soak->lab->size; i++) {
		const struct node *node = lab_node(&soak->lab->members[i]);
		struct pool_usage usage[POOL_COUNT];

		pools_usage(node->pools, usage);
		for (size_t pool = 0; pool < POOL_COUNT; pool++)
			if (usage[pool].in_use > 0)
				return false;
		for (unsigned int owner = 0; owner < node->lcore_count; owner++)
			if (!transfers_idle(node->lcores[owner].transfers) ||
			    !collectives_idle(node->lcores[owner].collectives))
				return false;
	}
	return true;
}

static void close_lab(struct soak *soak)
{
	run_until(soak, nothing_is_held, "the nodes to let go of all jobs and buffers");
	for (size_t i = 0; i < soak->job_count; i++)
		soak->jobs[i]->kind->finish(soak->jobs[i]);
	drought_end();
	assert_int_equal(lab_free(soak->lab), 0);
}

static size_t count_descriptors(void)
{
	glob_t found;

	assert_int_equal(glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found), 0);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

void soak_run_seed(unsigned int seed, struct soak_totals *totals)
{
	struct soak soak = {.random = random_seeded(seed), .totals = totals};
	size_t descriptors = count_descriptors();

	draw_lab(&soak, seed);
	for (uint64_t left = 1 + random_below(&soak.random, SOAK_JOBS_MAX); left > 0; left--)
		plan_job(&soak, SOAK_PICK(&soak, kinds), random_below(&soak.random, soak.span_ns));
	for (uint64_t left = 1 + random_below(&soak.random, SOAK_FAULTS_MAX); left > 0; left--) {
		const struct soak_job *job = soak.jobs[random_below(&soak.random, soak.job_count)];
		uint64_t start_ns = job->timer.deadline_ns - soak.lab->timers.now_ns;
		uint64_t into_ns = random_below(&soak.random, soak.span_ns);

		soak_plan_fault(&soak, start_ns + (into_ns >> random_below(&soak.random, 5)),
				seed % 2 == 0);
	}
	run_until(&soak, all_is_over, "the jobs to end");
	repeat_failed_jobs(&soak);
	totals->jobs += soak.job_count;
	totals->refused_buffers += soak.drought.refusals;
	close_lab(&soak);
	assert_int_equal(count_descriptors(), descriptors);
}

bool soak_refuse_buffer(uint64_t nth)
{
	/* A rail, a cable and a forwarder; with loss, so that repairs want buffers too. */
	struct lab_config config = lab_defaults(graph_of("n1 n2 n3\nn3 n4\n"));
	struct soak soak = {.random = random_seeded(1)};

	config.link.loss = 0.01;
	open_lab(&soak, &config);
	soak.drought.doomed = nth;
	for (size_t i = 0; i < SOAK_JOBS_MAX; i++)
		plan_job(&soak, kinds[i % ARRAY_SIZE(kinds)], 0);
	run_until(&soak, all_is_over, "the jobs to end");
	close_lab(&soak);
	return soak.drought.refusals > 0;
}
