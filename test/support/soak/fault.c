/* Each fault strikes one node or one of its ports, lasts for a while, and passes. */
#include "base/memory.h"
#include "support/soak/soak.h"

/* Even all of a seed's faults in a row stay well under the 3 s after which streams close. */
#define BRIEF_NS (250 * MILLISECOND_NS)
#define LONG_NS (8 * SECOND_NS)

struct fault {
	const struct fault_kind *kind;
	struct soak *soak;
	struct lab_member *member;
	unsigned int node;
	unsigned int port;
	uint64_t duration_ns;
	struct timer timer;
};

enum harm {
	HARMLESS,
	HARMS_IF_LONG,
	HARMS,
};

struct fault_kind {
	const char *name;
	enum harm harm;
	void (*strike)(struct fault *fault);
	void (*pass)(struct fault *fault); /* or NULL */
};

static void add_noise(struct fault *fault)
{
	static const double chances[] = {0, 0, 0.002, 0.02, 0.05};
	struct soak *soak = fault->soak;
	struct wire_link noise;

	noise.loss = SOAK_PICK(soak, chances);
	noise.duplicate = SOAK_PICK(soak, chances);
	noise.corrupt = SOAK_PICK(soak, chances);
	noise.reorder = SOAK_PICK(soak, chances);
	for (size_t node = 0; node < soak->lab->size; node++) {
		for (unsigned int port = 0; port < soak->lab->members[node].port_count; port++) {
			struct wire_link *link = wire_link(soak->lab->members[node].ports[port]);

			link->loss = noise.loss;
			link->duplicate = noise.duplicate;
			link->corrupt = noise.corrupt;
			link->reorder = noise.reorder;
		}
	}
}

static void cut(struct fault *fault)
{
	lab_set_cable(fault->member, fault->port, WIRE_NO_CARRIER);
}

static void silence(struct fault *fault)
{
	lab_set_cable(fault->member, fault->port, WIRE_SILENT);
}

static void mend(struct fault *fault)
{
	lab_set_cable(fault->member, fault->port, WIRE_WHOLE);
}

/* It still sends. */
static void deafen(struct fault *fault)
{
	wire_link(fault->member->ports[fault->port])->mtu = 1;
}

static void restore_hearing(struct fault *fault)
{
	wire_link(fault->member->ports[fault->port])->mtu = 0;
}

static void dry_up(struct fault *fault)
{
	static const struct dryness droughts[] = {
		{1, 1, 1}, {1, 1, 0}, {1, 0, 0}, {0, 1, 0}, {0.5, 0.5, 0}, {0.1, 0.1, 1},
	};
	struct dryness dryness = SOAK_PICK(fault->soak, droughts);

	soak_note(fault->soak, "small %g, large %g, reserve %g", dryness.small, dryness.large,
		  dryness.reserve);
	fault->soak->drought.nodes[fault->node] = dryness;
}

static void refill(struct fault *fault)
{
	fault->soak->drought.nodes[fault->node] = (struct dryness){0};
}

static void slow_disk(struct fault *fault)
{
	lab_set_disk(fault->member, soak_any_scale(fault->soak, BRIEF_NS));
}

static void restore_disk(struct fault *fault)
{
	lab_set_disk(fault->member, SIMULATED_DISK_COST_NS);
}

static void kill_node(struct fault *fault)
{
	const struct soak *soak = fault->soak;

	lab_kill(fault->member);
	for (size_t i = 0; i < soak->job_count; i++)
		if (soak->jobs[i]->running && soak->jobs[i]->kind->lose_node != NULL)
			soak->jobs[i]->kind->lose_node(soak->jobs[i], fault->node);
}

static void revive_node(struct fault *fault)
{
	lab_revive(fault->member);
}

static void cancel_job(struct fault *fault)
{
	struct soak *soak = fault->soak;
	struct soak_job *job = soak->jobs[random_below(&soak->random, soak->job_count)];

	if (!job->running || job->cancelled)
		return;
	soak_note(soak, "job %u is cancelled", job->number);
	job->cancelled = true;
	job->kind->cancel(job);
}

static const struct fault_kind kinds[] = {
	{"noise everywhere", HARMLESS, add_noise, NULL},
	{"noise everywhere", HARMLESS, add_noise, NULL},
	{"a slow disk", HARMLESS, slow_disk, restore_disk},
	{"a user's interrupt", HARMLESS, cancel_job, NULL},
	{"a cut", HARMS_IF_LONG, cut, mend},
	{"a silent cut", HARMS_IF_LONG, silence, mend},
	{"deafness", HARMS_IF_LONG, deafen, restore_hearing},
	{"a drought", HARMS_IF_LONG, dry_up, refill},
	{"a drought", HARMS_IF_LONG, dry_up, refill},
	{"a restart", HARMS, kill_node, revive_node},
	{"a restart", HARMS, kill_node, revive_node},
};

/* Only where a switch joins all nodes does none of them depend on another. */
static node_set reach_of_harm(const struct fault *fault)
{
	const struct lab *lab = fault->soak->lab;
	const struct topology *topology = lab->config.topology;

	for (size_t i = 0; i < topology->segment_count; i++)
		if (topology->segments[i].ends.count < lab->size)
			return ~(node_set)0;
	return NODE_BIT(fault->node);
}

static void pass(void *context)
{
	struct fault *fault = context;

	if (fault->kind->pass != NULL) {
		soak_note(fault->soak, "%s at %s has passed", fault->kind->name,
			  soak_name(fault->soak, fault->node));
		fault->kind->pass(fault);
	}
	fault->soak->faults_pending--;
	free(fault);
}

static void strike(void *context)
{
	struct fault *fault = context;
	struct soak *soak = fault->soak;

	soak_note(soak, "%s at %s eth%u", fault->kind->name, soak_name(soak, fault->node),
		  fault->port);
	soak->totals->faults++;
	soak->totals->faults_in_jobs += soak->running > 0;
	if (fault->kind->harm == HARMS || fault->duration_ns > BRIEF_NS)
		soak->harmed |= fault->kind->harm == HARMLESS ? 0 : reach_of_harm(fault);
	fault->kind->strike(fault);
	timer_init(&fault->timer, &soak->lab->timers, pass, fault);
	timer_set_after(&fault->timer, fault->kind->pass != NULL ? fault->duration_ns : 0);
}

void soak_plan_fault(struct soak *soak, uint64_t delay_ns, bool may_harm)
{
	struct fault *fault = NEW(struct fault);
	uint64_t longest_ns = may_harm && soak_one_in(soak, 2) ? LONG_NS : BRIEF_NS;

	do
		fault->kind = &SOAK_PICK(soak, kinds);
	while (fault->kind->harm == HARMS && !may_harm);
	fault->soak = soak;
	fault->node = soak_any_node(soak);
	fault->member = &soak->lab->members[fault->node];
	fault->port = random_below(&soak->random, fault->member->port_count);
	fault->duration_ns = random_below(&soak->random, longest_ns);
	if (longest_ns == BRIEF_NS)
		fault->duration_ns >>= random_below(&soak->random, 8);
	soak->faults_pending++;
	timer_init(&fault->timer, &soak->lab->timers, strike, fault);
	timer_set_after(&fault->timer, delay_ns);
}
