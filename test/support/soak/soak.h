/*
 * One seed of the soak: a lab, some jobs that overlap, and faults that strike meanwhile.
 *
 *   soak.c        draws the lab, runs it all, and judges how each job ends
 *   fault.c       draws the faults
 *   files.c       jobs that cast, copy and pull
 *   group.c       jobs that run collectives
 *
 * Half of the seeds have only faults that weft promises to outlast, and there every job must work.
 * In the others a job may fail with a cause, but only where a fault can be to blame, and it must
 * work when it is run again after the faults have passed.
 */
#pragma once

#include "support/drought.h"

#define SOAK_JOBS_MAX 5
#define SOAK_FAULTS_MAX 6

typedef uint32_t node_set; /* a bit for each of the lab's members */

#define NODE_BIT(node) ((node_set)1 << (node))
#define FOREACH_NODE(node, set)                                       \
	for (unsigned int node = 0; node < DROUGHT_NODES_MAX; node++) \
		if (NODE_BIT(node) & (set))

struct soak_totals {
	uint64_t jobs;
	uint64_t failed_jobs;
	uint64_t faults;
	uint64_t faults_in_jobs; /* that struck while one was running */
	uint64_t refused_buffers;
};

/* Embed it first, in memory from the heap. */
struct soak_job {
	const struct soak_kind *kind;
	struct soak *soak;
	unsigned int number;
	node_set vital; /* harm to one of these may fail all of it */
	struct timer timer;
	bool running;
	bool cancelled;
	bool failed;
};

struct soak_kind {
	/* Draws one, without starting it. The soak fills in all but `vital`. */
	struct soak_job *(*draw)(struct soak *soak, unsigned int number);
	/* All that are `vital` are alive. It ends with soak_job_ended(), and may be started again.
	 */
	void (*start)(struct soak_job *job);
	void (*cancel)(struct soak_job *job);
	/* Checks what it has left behind, and frees it. */
	void (*finish)(struct soak_job *job);
	/* Optional: lets go of what a running job has on a node that has just been killed. */
	void (*lose_node)(struct soak_job *job, unsigned int node);
};

extern const struct soak_kind soak_files;
extern const struct soak_kind soak_group;

struct soak {
	struct lab *lab;
	struct random random;
	struct drought drought;
	struct soak_totals *totals;
	uint64_t span_ns; /* about what a job takes */
	node_set harmed;  /* the nodes that a fault may have kept from the others for too long */
	struct soak_job *jobs[SOAK_JOBS_MAX];
	size_t job_count;
	size_t running;
	size_t faults_pending;
};

/* Fails the test, in which case nothing is freed. */
void soak_run_seed(unsigned int seed, struct soak_totals *totals);
/* A fixed set of jobs, where the nth request for a buffer fails. False if there are fewer. */
bool soak_refuse_buffer(uint64_t nth);

/* ---- For faults and jobs ---- */

/* Prints to the lab's log, if it has one. */
void soak_note(const struct soak *soak, const char *format, ...) PRINTF_LIKE(2);
bool soak_one_in(struct soak *soak, unsigned int odds);
/* From 1 to `most`, where each power of two is as likely as any other. */
uint64_t soak_any_scale(struct soak *soak, uint64_t most);
unsigned int soak_any_node(struct soak *soak);
const char *soak_name(const struct soak *soak, unsigned int node);

/* Fails the test unless there is a cause, and a fault to blame. */
void soak_job_failed_at(struct soak_job *job, unsigned int node, const char *cause);
void soak_job_ended(struct soak_job *job);

/* It strikes `delay_ns` from now, and passes by itself. */
void soak_plan_fault(struct soak *soak, uint64_t delay_ns, bool may_harm);

/* One of the elements of an array. */
#define SOAK_PICK(soak, array) ((array)[random_below(&(soak)->random, ARRAY_SIZE(array))])
