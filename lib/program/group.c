/*
 * A program's groups. A group lives on the lcore that its name picks, which need not be the
 * program's, so each operation travels there as a task, and back.
 */
#include "base/memory.h"
#include "collective/collective.h"
#include "library/weft.h"
#include "program/internal.h"

#define JOIN_TIMEOUT_NS (60 * SECOND_NS) /* a launcher may start the members one by one */

static_assert(RING_MEMBERS_MAX == GROUP_MEMBERS_MAX && NODE_NAME_SIZE == GROUP_NAME_SIZE,
	      "a roll holds any group");
static_assert((int)WEFT_DOUBLE == (int)COLLECTIVE_DOUBLE &&
		      (int)WEFT_PRODUCT == (int)COLLECTIVE_PRODUCT,
	      "types and reductions pass as they are");

struct program_group {
	struct handle handle;
	struct executor *own; /* of the program's lcore */
	struct group_home home;
	uint32_t size, rank;
	struct ring_roll *roll; /* until it has been read there */
	const char *leave_cause;

	/* The rest belongs to the home. */
	struct group_member *member;
	struct operations running;
	struct operation *waiter;
	bool settled; /* all have joined, or... */
	char *failure;
};

static const enum plan_operation plans[RING_COLLECTIVES] = {
	[RING_BARRIER] = PLAN_BARRIER,	   [RING_BROADCAST] = PLAN_BROADCAST,
	[RING_SCATTER] = PLAN_SCATTER,	   [RING_GATHER] = PLAN_GATHER,
	[RING_ALLGATHER] = PLAN_ALLGATHER, [RING_ALLTOALL] = PLAN_ALLTOALL,
	[RING_REDUCE] = PLAN_REDUCE,	   [RING_ALLREDUCE] = PLAN_ALLREDUCE,
};

static struct collective_call call_of(const struct operation *operation)
{
	const struct ring_submission *entry = &operation->entry;

	return (struct collective_call){
		.operation = plans[entry->collective],
		.root = entry->key,
		.type = entry->type,
		.reduction = entry->reduction,
		.bytes = entry->length,
		.send = operation->memory,
		.receive = operation->result,
	};
}

static void travel(struct operation *operation, struct executor *to, void (*run)(struct task *))
{
	if (operation->group->own == operation->group->home.executor)
		run(&operation->task);
	else
		task_post(to, &operation->task, run);
}

static void come_back(struct task *task)
{
	struct operation *operation = CONTAINER_OF(task, struct operation, task);
	struct program_group *group = operation->group;
	struct program *program = group->handle.program;
	int status = operation->completion.status;

	if (operation->cause != NULL)
		handle_explain(&group->handle, "%s", operation->cause);
	free(operation->cause);
	if (operation->entry.kind == RING_COLLECT && status == 0) {
		program->collected_bytes += operation->entry.length;
		program->programs->counters[PROGRAM_COLLECTED_BYTES] += operation->entry.length;
	}
	if (operation->entry.kind == RING_CLOSE)
		free(group);
	operation_complete(program, operation, status, 0);
}

/* ---- At the group's home ---- */

/* `status` is for when there is a cause. */
static void answer(struct operation *operation, int status, const char *cause)
{
	operation->completion.status = cause != NULL ? status : 0;
	operation->cause = cause != NULL ? string_copy(cause) : NULL;
	travel(operation, operation->group->own, come_back);
}

static void answer_waiter(struct program_group *group)
{
	if (group->waiter == NULL || !group->settled)
		return;
	answer(group->waiter, -ECONNRESET, group->failure);
	group->waiter = NULL;
}

static void on_joined(void *context, const struct group_failure *failure)
{
	struct program_group *group = context;

	group->settled = true;
	group->failure = failure != NULL ? string_copy(failure->text) : NULL;
	answer_waiter(group);
}

static void on_done(void *context, const struct group_failure *failure)
{
	struct program_group *group = context;
	struct operation *operation = STAILQ_FIRST(&group->running);

	STAILQ_REMOVE_HEAD(&group->running, link);
	answer(operation, -ECONNRESET, failure != NULL ? failure->text : NULL);
}

static void join(struct program_group *group, struct operation *operation)
{
	const char *nodes[RING_MEMBERS_MAX];
	const struct group_request request = {
		group->roll->name, nodes,     group->size, group->rank,
		JOIN_TIMEOUT_NS,   on_joined, group};
	struct error error;

	for (uint32_t i = 0; i < group->size; i++)
		nodes[i] = group->roll->nodes[i];
	group->member = group_join(group->home.collectives, &request, &error);
	free(group->roll);
	answer(operation, -EINVAL, group->member == NULL ? error.text : NULL);
}

static void collect(struct program_group *group, struct operation *operation)
{
	const struct collective_call call = call_of(operation);
	struct error error;

	if (collective_start(group->member, &call, on_done, group, &error))
		STAILQ_INSERT_TAIL(&group->running, operation, link);
	else
		answer(operation, -EINVAL, error.text);
}

static void leave(struct program_group *group, struct operation *operation)
{
	static const struct group_failure left = {GROUP_NOBODY, "this member has left the group"};

	if (group->member != NULL)
		group_leave(group->member, group->leave_cause);
	while (!STAILQ_EMPTY(&group->running))
		on_done(group, &left);
	if (!group->settled)
		on_joined(group, &left);
	free(group->failure);
	answer(operation, 0, NULL);
}

static void arrive(struct task *task)
{
	struct operation *operation = CONTAINER_OF(task, struct operation, task);
	struct program_group *group = operation->group;

	if (operation->entry.kind == RING_JOIN) {
		join(group, operation);
	} else if (operation->entry.kind == RING_CLOSE) {
		leave(group, operation);
	} else if (group->member == NULL) {
		answer(operation, -EINVAL, "the group was not joined");
	} else if (operation->entry.kind == RING_COLLECT) {
		collect(group, operation);
	} else if (group->waiter != NULL) {
		answer(operation, -EINVAL, "the group is being watched already");
	} else {
		group->waiter = operation;
		answer_waiter(group);
	}
}

/* ---- On the program's lcore ---- */

bool submit_to_group(struct program *program UNUSED, struct handle *handle,
		     struct operation *operation)
{
	operation->group = CONTAINER_OF(handle, struct program_group, handle);
	travel(operation, operation->group->home.executor, arrive);
	return true;
}

/* The program, and so its cause, outlives its operations. */
static void close_group(struct handle *handle, struct operation *operation, const char *cause)
{
	CONTAINER_OF(handle, struct program_group, handle)->leave_cause = cause;
	operation->entry.kind = RING_CLOSE;
	submit_to_group(handle->program, handle, operation);
}

static struct ring_roll *copy_roll(const struct program *program)
{
	struct ring_roll *roll = memory_copy(&program->host->area->roll, sizeof(*roll));

	roll->name[NODE_NAME_SIZE - 1] = '\0';
	for (size_t i = 0; i < RING_MEMBERS_MAX; i++)
		roll->nodes[i][NODE_NAME_SIZE - 1] = '\0';
	return roll;
}

bool submit_join(struct program *program, struct handle *handle UNUSED, struct operation *operation)
{
	const struct programs_setup *setup = &program->programs->setup;

	if (operation->entry.length > RING_MEMBERS_MAX)
		return false;

	struct program_group *group = NEW(struct program_group);

	group->handle = (struct handle){HANDLE_GROUP, .close = close_group};
	handle_open(&group->handle, program, operation->entry.handle);
	group->own = program->programs->loop->executor;
	group->size = operation->entry.length;
	group->rank = operation->entry.key;
	group->roll = copy_roll(program);
	group->home = setup->find_home(setup->context, group->roll->name);
	STAILQ_INIT(&group->running);
	return submit_to_group(program, &group->handle, operation);
}

bool submit_collect(struct program *program, struct handle *handle, struct operation *operation)
{
	const struct program_group *group = CONTAINER_OF(handle, struct program_group, handle);
	const struct ring_submission *entry = &operation->entry;
	struct collective_extent extent;
	struct error error;

	if (entry->collective >= RING_COLLECTIVES || group->rank >= group->size)
		return false;

	const struct collective_call call = call_of(operation);

	if (!collective_check(&call, group->size, group->rank, &extent, &error)) {
		handle_explain(handle, "%s", error.text);
		operation_complete(program, operation, -EINVAL, 0);
		return true;
	}
	operation->memory = submission_memory(program, entry->offset, extent.send);
	operation->result = submission_memory(program, entry->far_offset, extent.receive);
	return operation->memory != NULL && operation->result != NULL &&
	       submit_to_group(program, handle, operation);
}
