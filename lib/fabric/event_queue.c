#include "fabric/event_queue.h"

#include <string.h>

#include "base/deadline.h"
#include "fabric/cause.h"
#include "fabric/listener.h"

struct event {
	TAILQ_ENTRY(event) link;
	uint32_t kind;
	int error;
	struct fid *source; /* NULL if the program wrote it */
	struct fi_info *info;
	size_t length;
	uint8_t data[];
};

static struct event_queue *queue_of(struct fid *fid)
{
	return CONTAINER_OF(fid, struct event_queue, fid.fid);
}

static void append(struct event_queue *queue, const struct event *head, const void *data,
		   size_t length)
{
	struct event *event = memory_raw(sizeof(*event) + length);

	*event = *head;
	event->length = length;
	if (length > 0)
		memcpy(event->data, data, length);
	TAILQ_INSERT_TAIL(&queue->events, event, link);
	waiter_wake(&queue->waiter);
}

static void drop(struct event_queue *queue, struct event *event)
{
	TAILQ_REMOVE(&queue->events, event, link);
	free(event);
}

void event_queue_add(struct event_queue *queue, uint32_t kind, struct fid *source,
		     struct fi_info *info, const void *data, size_t length)
{
	append(queue, &(struct event){.kind = kind, .source = source, .info = info}, data, length);
}

void event_queue_add_error(struct event_queue *queue, struct fid *source, int error,
			   const void *data, size_t length)
{
	append(queue, &(struct event){.error = error, .source = source}, data, length);
}

int event_queue_bind(struct event_queue **binding, struct fid *fid, const struct fabric *fabric)
{
	struct event_queue *queue = queue_of(fid);

	if (fid->fclass != FI_CLASS_EQ || *binding != NULL || queue->waiter.fabric != fabric)
		return -FI_EINVAL;
	queue->users++;
	*binding = queue;
	return 0;
}

void event_queue_unbind(struct event_queue *queue, const struct fid *source)
{
	struct event *event, *next;

	if (queue == NULL)
		return;
	TAILQ_FOREACH_SAFE(event, &queue->events, link, next) {
		if (event->source != source)
			continue;
		if (event->info != NULL)
			request_free(request_find(queue->waiter.fabric, event->info->handle));
		fi_freeinfo(event->info);
		drop(queue, event);
	}
	queue->users--;
}

/* Connection data that doesn't fit is cut off, as fi_eq(3) says. */
static ssize_t copy_out(const struct event *event, void *buffer, size_t room)
{
	struct fi_eq_cm_entry *entry = buffer;

	if (room < (event->source != NULL ? sizeof(*entry) : event->length))
		return -FI_ETOOSMALL;
	if (event->source == NULL) {
		memcpy(buffer, event->data, event->length);
		return (ssize_t)event->length;
	}
	size_t length = MIN(event->length, room - sizeof(*entry));
	entry->fid = event->source;
	entry->info = event->info;
	memcpy(entry->data, event->data, length);
	return (ssize_t)(sizeof(*entry) + length);
}

static ssize_t take(struct event_queue *queue, uint32_t *kind, void *buffer, size_t room,
		    uint64_t flags)
{
	if (flags & ~FI_PEEK)
		return -FI_EBADFLAGS;
	fabric_progress(queue->waiter.fabric);
	struct event *event = TAILQ_FIRST(&queue->events);
	if (event == NULL) {
		queue->told_stop = queue->waiter.fabric->stopped;
		return queue->told_stop ? -FI_ENOTCONN : -FI_EAGAIN;
	}
	if (event->error != 0)
		return -FI_EAVAIL;

	ssize_t length = copy_out(event, buffer, room);
	*kind = event->kind;
	if (length >= 0 && !(flags & FI_PEEK))
		drop(queue, event);
	return length;
}

static ssize_t read_event(struct fid_eq *fid, uint32_t *kind, void *buffer, size_t room,
			  uint64_t flags)
{
	struct event_queue *queue = queue_of(&fid->fid);
	LOCK(queue->waiter.fabric);

	return take(queue, kind, buffer, room, flags);
}

static ssize_t await_event(struct fid_eq *fid, uint32_t *kind, void *buffer, size_t room,
			   int timeout_ms, uint64_t flags)
{
	struct event_queue *queue = queue_of(&fid->fid);
	uint64_t deadline = deadline_after(timeout_ms);
	ssize_t result;
	LOCK(queue->waiter.fabric);

	if (queue->waiter.descriptor < 0)
		return -FI_EINVAL;
	do
		result = take(queue, kind, buffer, room, flags);
	while (result == -FI_EAGAIN && waiter_sleep(&queue->waiter, deadline));
	return result;
}

static ssize_t read_error(struct fid_eq *fid, struct fi_eq_err_entry *entry, uint64_t flags)
{
	struct event_queue *queue = queue_of(&fid->fid);
	struct fabric *fabric = queue->waiter.fabric;
	LOCK(fabric);
	struct event *event = TAILQ_FIRST(&queue->events);

	if (event == NULL || event->error == 0)
		return -FI_EAGAIN;
	entry->fid = event->source;
	entry->context = event->source->context;
	entry->data = 0;
	entry->err = entry->prov_errno = event->error;
	if (entry->err_data_size == 0 || FI_VERSION_LT(fabric->fid.api_version, FI_VERSION(1, 5))) {
		entry->err_data = queue->error_data;
		entry->err_data_size = sizeof(queue->error_data);
	}
	entry->err_data_size = MIN(entry->err_data_size, event->length);
	memcpy(entry->err_data, event->data, entry->err_data_size);
	if (!(flags & FI_PEEK))
		drop(queue, event);
	return sizeof(*entry);
}

static ssize_t write_event(struct fid_eq *fid, uint32_t kind, const void *data, size_t length,
			   UNUSED uint64_t flags)
{
	struct event_queue *queue = queue_of(&fid->fid);
	LOCK(queue->waiter.fabric);

	if (!queue->writable)
		return -FI_EINVAL;
	append(queue, &(struct event){.kind = kind}, data, length);
	return (ssize_t)length;
}

static const char *explain(UNUSED struct fid_eq *fid, int cause, UNUSED const void *data,
			   char *buffer, size_t room)
{
	return cause_text(cause, buffer, room);
}

int event_queue_try_wait(struct fid *fid)
{
	struct event_queue *queue = queue_of(fid);
	bool owes_stop = queue->waiter.fabric->stopped && !queue->told_stop;

	return waiter_arm(&queue->waiter, !TAILQ_EMPTY(&queue->events) || owes_stop);
}

static int control(struct fid *fid, int command, void *argument)
{
	return waiter_control(&queue_of(fid)->waiter, command, argument);
}

static int close_queue(struct fid *fid)
{
	struct event_queue *queue = queue_of(fid);
	LOCK(queue->waiter.fabric);

	if (queue->users > 0)
		return -FI_EBUSY;
	while (!TAILQ_EMPTY(&queue->events))
		drop(queue, TAILQ_FIRST(&queue->events));
	waiter_close(&queue->waiter);
	queue->waiter.fabric->users--;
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

static struct fi_ops_eq queue_ops = {
	.size = sizeof(queue_ops),
	.read = read_event,
	.readerr = read_error,
	.write = write_event,
	.sread = await_event,
	.strerror = explain,
};

int event_queue_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **result,
		     void *context)
{
	struct fabric *fabric = CONTAINER_OF(fid, struct fabric, fid);
	LOCK(fabric);

	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	struct event_queue *queue = NEW(struct event_queue);
	int error = waiter_open(&queue->waiter, fabric, attr->wait_obj);
	if (error != 0) {
		free(queue);
		return error;
	}
	queue->fid.fid = (struct fid){FI_CLASS_EQ, context, &object_ops};
	queue->fid.ops = &queue_ops;
	queue->writable = attr->flags & FI_WRITE;
	TAILQ_INIT(&queue->events);
	fabric->users++;
	*result = &queue->fid;
	return 0;
}
