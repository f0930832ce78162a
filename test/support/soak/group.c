/* A job in which members on any nodes join a group, run some collectives, and leave. */
#include "base/memory.h"
#include "collective/collective.h"
#include "support/soak/soak.h"
#include "support/test.h"

#define RANKS_MAX 7
#define CALLS_MAX 4
#define BLOCK_WORDS_MAX (96 << 10)
#define JOIN_TIMEOUT_NS (10 * SECOND_NS)

struct rank {
	struct group_job *group;
	uint32_t number;
	unsigned int node;
	struct group_member *member; /* NULL before it has joined, and after it has left */
	uint32_t *sent[CALLS_MAX];
	uint32_t *received[CALLS_MAX];
	size_t completed;
};

struct group_job {
	struct soak_job job;
	char name[GROUP_NAME_SIZE];
	struct rank ranks[RANKS_MAX];
	uint32_t size;
	uint32_t present;
	struct collective_call calls[CALLS_MAX];
	size_t call_count;
};

static struct group_job *group_of(struct soak_job *job)
{
	return CONTAINER_OF(job, struct group_job, job);
}

/* What a rank gives to a call. */
static uint32_t word_of(size_t call, uint32_t rank, size_t index)
{
	return (uint32_t)(((index * RANKS_MAX + rank) * CALLS_MAX + call + 1) * 2654435761U);
}

static uint32_t reduced(const struct group_job *group, size_t call, size_t index)
{
	bool adds = group->calls[call].reduction == COLLECTIVE_SUM;
	uint32_t result = 0;

	for (uint32_t rank = 0; rank < group->size; rank++)
		result = adds ? result + word_of(call, rank, index)
			      : MAX(result, word_of(call, rank, index));
	return result;
}

static uint32_t expected(const struct rank *rank, size_t number, size_t index)
{
	const struct collective_call *call = &rank->group->calls[number];
	size_t words = call->bytes / sizeof(uint32_t);

	switch (call->operation) {
	case PLAN_BROADCAST:
		return word_of(number, call->root, index);
	case PLAN_SCATTER:
		return word_of(number, call->root, rank->number * words + index);
	case PLAN_GATHER:
	case PLAN_ALLGATHER:
		return word_of(number, index / words, index % words);
	case PLAN_ALLTOALL:
		return word_of(number, index / words, rank->number * words + index % words);
	default:
		return reduced(rank->group, number, index);
	}
}

static struct collective_extent extent_of(const struct rank *rank, size_t call)
{
	struct collective_extent extent;
	struct error error;

	if (!collective_check(&rank->group->calls[call], rank->group->size, rank->number, &extent,
			      &error))
		fail_msg("%s", error.text);
	return extent;
}

/* Its buffers go at once, so that ASan sees any later use. */
static void leave(struct rank *rank, const char *cause)
{
	struct group_job *group = rank->group;

	group_leave(rank->member, cause);
	rank->member = NULL;
	for (size_t i = 0; i < group->call_count; i++) {
		free(rank->sent[i]);
		free(rank->received[i]);
	}
	if (--group->present == 0)
		soak_job_ended(&group->job);
}

static void fail_rank(struct rank *rank, const char *cause)
{
	soak_job_failed_at(&rank->group->job, rank->node, cause);
	leave(rank, cause);
}

static void joined(void *context, const struct group_failure *failure)
{
	if (failure != NULL)
		fail_rank(context, failure->text);
}

static void completed(void *context, const struct group_failure *failure)
{
	struct rank *rank = context;
	size_t call = rank->completed++;

	if (failure != NULL) {
		fail_rank(rank, failure->text);
		return;
	}

	size_t words = extent_of(rank, call).receive / sizeof(uint32_t);

	for (size_t i = 0; i < words; i++)
		if (rank->received[call][i] != expected(rank, call, i))
			fail_msg("job %u: word %zu of call %zu is wrong at rank %u",
				 rank->group->job.number, i, call, rank->number);
	if (rank->completed == rank->group->call_count)
		leave(rank, NULL);
}

static uint32_t *make_buffer(size_t call, uint32_t rank, size_t bytes)
{
	uint32_t *words = memory_raw(bytes);

	for (size_t i = 0; i < bytes / sizeof(*words); i++)
		words[i] = word_of(call, rank, i);
	return words;
}

static void join(struct rank *rank, const char *const *nodes)
{
	struct group_job *group = rank->group;
	struct node *node = lab_node(&group->job.soak->lab->members[rank->node]);
	struct group_request request = {group->name,	 nodes,	 group->size, rank->number,
					JOIN_TIMEOUT_NS, joined, rank};
	struct error error;

	rank->completed = 0;
	rank->member =
		group_join(node_group_owner(node, group->name)->collectives, &request, &error);
	if (rank->member == NULL)
		fail_msg("%s", error.text);
	for (size_t i = 0; i < group->call_count; i++) {
		struct collective_extent extent = extent_of(rank, i);
		struct collective_call call = group->calls[i];

		call.send = rank->sent[i] = make_buffer(i, rank->number, extent.send);
		call.receive = rank->received[i] = make_buffer(i, rank->number, extent.receive);
		if (!collective_start(rank->member, &call, completed, rank, &error))
			fail_msg("%s", error.text);
	}
}

static void start(struct soak_job *job)
{
	struct group_job *group = group_of(job);
	const char *nodes[RANKS_MAX];

	group->present = group->size;
	for (uint32_t i = 0; i < group->size; i++)
		nodes[i] = soak_name(job->soak, group->ranks[i].node);
	for (uint32_t i = 0; i < group->size; i++)
		join(&group->ranks[i], nodes);
}

static void cancel(struct soak_job *job)
{
	struct group_job *group = group_of(job);
	struct rank *rank = &group->ranks[random_below(&job->soak->random, group->size)];

	if (rank->member != NULL)
		fail_rank(rank, "its program crashed");
}

static void lose_node(struct soak_job *job, unsigned int node)
{
	struct group_job *group = group_of(job);

	for (uint32_t i = 0; i < group->size; i++)
		if (group->ranks[i].node == node && group->ranks[i].member != NULL)
			fail_rank(&group->ranks[i], "its node was killed");
}

static void finish(struct soak_job *job)
{
	struct group_job *group = group_of(job);

	for (uint32_t i = 0; i < group->size; i++)
		assert_int_equal(group->ranks[i].completed, group->call_count);
	free(group);
}

static struct soak_job *draw(struct soak *soak, unsigned int number)
{
	struct group_job *group = NEW(struct group_job);
	bool one_on_each = soak_one_in(soak, 2);

	snprintf(group->name, sizeof(group->name), "job%u", number);
	group->size = one_on_each ? MIN(soak->lab->size, RANKS_MAX)
				  : 1 + random_below(&soak->random, RANKS_MAX);
	for (uint32_t i = 0; i < group->size; i++) {
		group->ranks[i] =
			(struct rank){group, i, .node = one_on_each ? i : soak_any_node(soak)};
		group->job.vital |= NODE_BIT(group->ranks[i].node);
		soak_note(soak, "job %u: rank %u on %s", number, i,
			  soak_name(soak, group->ranks[i].node));
	}
	group->call_count = 1 + random_below(&soak->random, CALLS_MAX);
	for (size_t i = 0; i < group->call_count; i++) {
		struct collective_call *call = &group->calls[i];
		uint64_t words = soak_one_in(soak, 3) ? random_below(&soak->random, BLOCK_WORDS_MAX)
						      : soak_any_scale(soak, BLOCK_WORDS_MAX) - 1;

		call->operation = random_below(&soak->random, PLAN_OPERATION_COUNT);
		call->root = random_below(&soak->random, group->size);
		call->type = COLLECTIVE_UINT32;
		call->reduction = soak_one_in(soak, 2) ? COLLECTIVE_SUM : COLLECTIVE_MAX;
		if (call->operation == PLAN_ALLTOALL || call->operation == PLAN_ALLGATHER)
			words /= group->size;
		call->bytes = words * sizeof(uint32_t);
		soak_note(soak, "job %u: operation %d of %zu bytes, root %u", number,
			  call->operation, (size_t)call->bytes, call->root);
	}
	return &group->job;
}

const struct soak_kind soak_group = {draw, start, cancel, finish, lose_node};
