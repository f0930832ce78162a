#include "fabric/completion_queue.h"

#include <sched.h>
#include <string.h>

#include "base/deadline.h"
#include "fabric/cause.h"

/* Each format begins with all of the one before. */
static const size_t entry_sizes[] = {
	[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
	[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
	[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
	[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
};

static struct completion_queue *queue_of(struct fid *fid)
{
	return CONTAINER_OF(fid, struct completion_queue, fid.fid);
}

void completion_queue_add(struct completion_queue *queue, struct operation *operation, int error,
			  int cause)
{
	/* ofi_rxm follows the context of every error, and what it injects has none. */
	bool wanted = error == 0 ? operation->flags & FI_COMPLETION
				 : operation->context != NULL || !queue->domain->fabric->layered;

	if (!wanted) {
		free(operation);
		return;
	}
	operation->error = error;
	operation->cause = cause;
	TAILQ_INSERT_TAIL(&queue->finished, operation, link);
	waiter_wake(&queue->waiter);
}

void completion_queue_fail(struct completion_queue *queue, int error)
{
	if (queue == NULL)
		return;
	queue->failure = error;
	waiter_wake(&queue->waiter);
}

/* ofi_rxm queues an error for each that it is given, so it is told only once. */
static bool owes_stop(const struct completion_queue *queue)
{
	const struct fabric *fabric = queue->domain->fabric;

	return fabric->stopped && !(queue->told_stop && fabric->layered);
}

static int why_empty(struct completion_queue *queue)
{
	int error = queue->failure ?: FI_EAGAIN;

	queue->failure = 0;
	if (!owes_stop(queue))
		return -error;
	queue->told_stop = true;
	return -FI_ENOTCONN;
}

static struct fi_cq_tagged_entry take_first(struct completion_queue *queue)
{
	struct operation *operation = TAILQ_FIRST(&queue->finished);
	struct fi_cq_tagged_entry entry = {
		.op_context = operation->context,
		.flags = operation->kind,
		.len = MIN(operation->done, operation->length),
		.data = operation->kind & FI_REMOTE_CQ_DATA ? operation->data : 0,
	};

	TAILQ_REMOVE(&queue->finished, operation, link);
	free(operation);
	return entry;
}

static ssize_t take(struct completion_queue *queue, uint8_t *entries, size_t count)
{
	const struct operation *first;
	size_t taken = 0;

	while (taken < count && (first = TAILQ_FIRST(&queue->finished)) && first->error == 0) {
		struct fi_cq_tagged_entry entry = take_first(queue);

		memcpy(entries + taken++ * queue->entry_size, &entry, queue->entry_size);
	}
	if (taken > 0)
		return (ssize_t)taken;
	first = TAILQ_FIRST(&queue->finished);
	if (first == NULL)
		return why_empty(queue);
	return first->error != 0 ? -FI_EAVAIL : 0;
}

static ssize_t read_entries(struct fid_cq *fid, void *entries, size_t count)
{
	struct completion_queue *queue = queue_of(&fid->fid);
	struct fabric *fabric = fabric_lock(queue->domain->fabric);
	bool busy = fabric_progress(fabric);
	ssize_t result = take(queue, entries, count);

	fabric_unlock(&fabric);
	/* Programs spin here, and the node that they wait for may need this core. */
	if (result == -FI_EAGAIN && !busy)
		sched_yield();
	return result;
}

static ssize_t await_entries(struct fid_cq *fid, void *entries, size_t count,
			     UNUSED const void *condition, int timeout_ms)
{
	struct completion_queue *queue = queue_of(&fid->fid);
	uint64_t deadline = deadline_after(timeout_ms);
	ssize_t result;
	LOCK(queue->domain->fabric);

	if (queue->waiter.descriptor < 0)
		return -FI_EINVAL;
	do {
		fabric_progress(queue->domain->fabric);
		result = take(queue, entries, count);
	} while (result == -FI_EAGAIN && !queue->signalled &&
		 waiter_sleep(&queue->waiter, deadline));
	queue->signalled &= result != -FI_EAGAIN;
	return result;
}

static ssize_t without_sources(ssize_t count, fi_addr_t *sources)
{
	for (ssize_t i = 0; i < count; i++)
		sources[i] = FI_ADDR_NOTAVAIL;
	return count;
}

static ssize_t read_from(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources)
{
	return without_sources(read_entries(fid, entries, count), sources);
}

static ssize_t await_from(struct fid_cq *fid, void *entries, size_t count, fi_addr_t *sources,
			  const void *condition, int timeout_ms)
{
	return without_sources(await_entries(fid, entries, count, condition, timeout_ms), sources);
}

static ssize_t read_error(struct fid_cq *fid, struct fi_cq_err_entry *entry, UNUSED uint64_t flags)
{
	struct completion_queue *queue = queue_of(&fid->fid);
	struct fabric *fabric = queue->domain->fabric;
	LOCK(fabric);
	const struct operation *operation = TAILQ_FIRST(&queue->finished);

	if (operation == NULL || operation->error == 0)
		return -FI_EAGAIN;
	entry->err = operation->error;
	entry->prov_errno = operation->cause;
	entry->olen = operation->done - MIN(operation->done, operation->length);
	/* There is no error data. A buffer that the program lends for it stays where it is. */
	if (FI_VERSION_LT(fabric->fid.api_version, FI_VERSION(1, 5)) || entry->err_data_size == 0)
		entry->err_data = NULL;
	else
		entry->err_data_size = 0;

	struct fi_cq_tagged_entry common = take_first(queue);
	memcpy(entry, &common, sizeof(common));
	return 1;
}

static int interrupt(struct fid_cq *fid)
{
	struct completion_queue *queue = queue_of(&fid->fid);
	LOCK(queue->domain->fabric);

	if (queue->waiter.descriptor < 0)
		return -FI_EINVAL;
	queue->signalled = true;
	waiter_wake(&queue->waiter);
	return 0;
}

static const char *explain(UNUSED struct fid_cq *fid, int cause, UNUSED const void *data,
			   char *buffer, size_t room)
{
	return cause_text(cause, buffer, room);
}

int completion_queue_try_wait(struct fid *fid)
{
	struct completion_queue *queue = queue_of(fid);
	bool ready = !TAILQ_EMPTY(&queue->finished) || queue->failure != 0 || owes_stop(queue) ||
		     queue->signalled;

	queue->signalled = false;
	return waiter_arm(&queue->waiter, ready);
}

static int control(struct fid *fid, int command, void *argument)
{
	return waiter_control(&queue_of(fid)->waiter, command, argument);
}

static int close_queue(struct fid *fid)
{
	struct completion_queue *queue = queue_of(fid);
	LOCK(queue->domain->fabric);

	if (queue->users > 0)
		return -FI_EBUSY;
	operations_free(&queue->finished);
	waiter_close(&queue->waiter);
	queue->domain->users--;
	free(queue);
	return 0;
}

static struct fi_ops object_ops = {
	.size = sizeof(object_ops),
	.close = close_queue,
	.bind = ABSENT,
	.control = control,
	.ops_open = ABSENT,
};

static struct fi_ops_cq queue_ops = {
	.size = sizeof(queue_ops),
	.read = read_entries,
	.readfrom = read_from,
	.readerr = read_error,
	.sread = await_entries,
	.sreadfrom = await_from,
	.signal = interrupt,
	.strerror = explain,
};

int completion_queue_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **result,
			  void *context)
{
	struct domain *domain = CONTAINER_OF(fid, struct domain, fid);
	LOCK(domain->fabric);

	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	if ((size_t)attr->format >= ARRAY_SIZE(entry_sizes))
		return -FI_EINVAL;
	struct completion_queue *queue = NEW(struct completion_queue);
	int error = waiter_open(&queue->waiter, domain->fabric, attr->wait_obj);
	if (error != 0) {
		free(queue);
		return error;
	}
	queue->fid.fid = (struct fid){FI_CLASS_CQ, context, &object_ops};
	queue->fid.ops = &queue_ops;
	queue->domain = domain;
	attr->format = attr->format ?: FI_CQ_FORMAT_CONTEXT;
	queue->entry_size = entry_sizes[attr->format];
	TAILQ_INIT(&queue->finished);
	domain->users++;
	*result = &queue->fid;
	return 0;
}
