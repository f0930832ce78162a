/* An endpoint as an object: its bindings, options and lifetime. */
#include "fabric/endpoint.h"

#include <errno.h>
#include <string.h>

#include "fabric/address.h"
#include "fabric/listener.h"

void direction_finish(struct direction *direction, struct operations *list,
		      struct operation *operation, int error, int cause)
{
	TAILQ_REMOVE(list, operation, link);
	direction->count--;
	completion_queue_add(direction->queue, operation, error, cause);
}

void direction_cancel(struct direction *direction, struct operations *list, int cause)
{
	while (!TAILQ_EMPTY(list))
		direction_finish(direction, list, TAILQ_FIRST(list), FI_ECANCELED, cause);
}

/* One that has begun cannot be called back. */
static bool cancel_in(struct direction *direction, const void *context)
{
	struct operation *operation;

	TAILQ_FOREACH(operation, &direction->posted, link) {
		if (operation->context == context && operation->done == 0) {
			direction_finish(direction, &direction->posted, operation, FI_ECANCELED,
					 ECANCELED);
			return true;
		}
	}
	return false;
}

static ssize_t cancel(struct fid *fid, void *context)
{
	if (fid->fclass != FI_CLASS_EP)
		return -FI_ENOSYS;
	struct endpoint *endpoint = endpoint_of(fid);
	LOCK(endpoint->fabric);

	if (context != NULL && !cancel_in(&endpoint->receive, context))
		cancel_in(&endpoint->transmit, context);
	/* A send that lacked credit may have held up others. */
	output_flush(endpoint);
	return 0;
}

static int get_option(UNUSED struct fid *fid, int level, int name, void *value, size_t *length)
{
	size_t room = *length;

	if (level != FI_OPT_ENDPOINT || name != FI_OPT_CM_DATA_SIZE)
		return -FI_ENOPROTOOPT;
	*length = sizeof(size_t);
	if (room < sizeof(size_t))
		return -FI_ETOOSMALL;
	*(size_t *)value = CONNECTION_DATA_MAX;
	return 0;
}

static int set_option(UNUSED struct fid *fid, UNUSED int level, UNUSED int name,
		      UNUSED const void *value, UNUSED size_t length)
{
	return -FI_ENOPROTOOPT;
}

static void bind_direction(struct direction *direction, struct completion_queue *queue,
			   uint64_t flags)
{
	direction->queue = queue;
	direction->selective = flags & FI_SELECTIVE_COMPLETION;
	queue->users++;
}

static int bind_completions(struct endpoint *endpoint, struct completion_queue *queue,
			    uint64_t flags)
{
	if ((flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return -FI_EBADFLAGS;
	if (queue->domain != endpoint->domain)
		return -FI_EDOMAIN;
	if (((flags & FI_TRANSMIT) && endpoint->transmit.queue != NULL) ||
	    ((flags & FI_RECV) && endpoint->receive.queue != NULL))
		return -FI_EINVAL;
	if (flags & FI_TRANSMIT)
		bind_direction(&endpoint->transmit, queue, flags);
	if (flags & FI_RECV)
		bind_direction(&endpoint->receive, queue, flags);
	return 0;
}

static int bind_queue(struct fid *fid, struct fid *queue, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(fid);
	LOCK(endpoint->fabric);

	if (endpoint->state != ENDPOINT_DISABLED)
		return -FI_EOPBADSTATE;
	if (queue->fclass != FI_CLASS_CQ)
		return event_queue_bind(&endpoint->events, queue, endpoint->fabric);
	return bind_completions(endpoint, CONTAINER_OF(queue, struct completion_queue, fid.fid),
				flags);
}

int endpoint_enable(struct endpoint *endpoint)
{
	if (endpoint->state == ENDPOINT_ENDED)
		return -FI_EOPBADSTATE;
	if (endpoint->events == NULL)
		return -FI_ENOEQ;
	if (endpoint->transmit.queue == NULL && endpoint->receive.queue == NULL)
		return -FI_ENOCQ;
	if (endpoint->state == ENDPOINT_DISABLED)
		endpoint->state = ENDPOINT_ENABLED;
	return 0;
}

/* `flags` names the direction, with FI_TRANSMIT or FI_RECV. */
static int access_defaults(struct endpoint *endpoint, uint64_t *flags, bool set)
{
	uint64_t side = *flags & (FI_TRANSMIT | FI_RECV);
	struct direction *direction = side == FI_RECV ? &endpoint->receive : &endpoint->transmit;
	uint64_t allowed = side == FI_RECV ? RECEIVE_DEFAULTS : TRANSMIT_DEFAULTS;

	if (side != FI_TRANSMIT && side != FI_RECV)
		return -FI_EINVAL;
	if (set && (*flags & ~(side | allowed)))
		return -FI_EBADFLAGS;
	if (set)
		direction->defaults = *flags & allowed;
	else
		*flags = direction->defaults;
	return 0;
}

static int control(struct fid *fid, int command, void *argument)
{
	struct endpoint *endpoint = endpoint_of(fid);
	LOCK(endpoint->fabric);

	if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG)
		return access_defaults(endpoint, argument, command == FI_SETOPSFLAG);
	return command == FI_ENABLE ? endpoint_enable(endpoint) : -FI_ENOSYS;
}

static int close_endpoint(struct fid *fid)
{
	struct endpoint *endpoint = endpoint_of(fid);
	LOCK(endpoint->fabric);

	/* fi_endpoint(3) has them dropped in silence, but ofi_rxm counts on getting them back. */
	if (!endpoint->fabric->layered) {
		operations_free(&endpoint->awaiting);
		operations_free(&endpoint->transmit.posted);
		operations_free(&endpoint->receive.posted);
	}
	connection_close(endpoint);
	event_queue_unbind(endpoint->events, fid);
	if (endpoint->transmit.queue != NULL)
		endpoint->transmit.queue->users--;
	if (endpoint->receive.queue != NULL)
		endpoint->receive.queue->users--;
	endpoint->domain->users--;
	free(endpoint);
	return 0;
}

static struct fi_ops object_ops = {
	.size = sizeof(object_ops),
	.close = close_endpoint,
	.bind = bind_queue,
	.control = control,
	.ops_open = ABSENT,
};

struct fi_ops_ep endpoint_ops = {
	.size = sizeof(endpoint_ops),
	.cancel = cancel,
	.getopt = get_option,
	.setopt = set_option,
	.tx_ctx = ABSENT,
	.rx_ctx = ABSENT,
	.rx_size_left = ABSENT,
	.tx_size_left = ABSENT,
};

static void direction_init(struct direction *direction, size_t capacity, uint64_t defaults)
{
	direction->capacity = capacity ?: QUEUE_DEFAULT;
	direction->defaults = defaults;
	TAILQ_INIT(&direction->posted);
}

static bool can_open(const struct fi_info *info)
{
	return info != NULL && info->ep_attr && info->tx_attr && info->rx_attr &&
	       info->ep_attr->type == FI_EP_MSG && info->tx_attr->size <= QUEUE_MAX &&
	       info->rx_attr->size <= QUEUE_MAX;
}

int endpoint_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **result,
		  void *context)
{
	struct domain *domain = CONTAINER_OF(fid, struct domain, fid);
	LOCK(domain->fabric);

	if (!can_open(info))
		return -FI_EINVAL;
	struct request *request = request_find(domain->fabric, info->handle);
	if (info->handle != NULL && (request == NULL || request->endpoint != NULL))
		return -FI_EINVAL;

	struct endpoint *endpoint = NEW(struct endpoint);
	endpoint->fid = (struct fid_ep){
		.fid = {FI_CLASS_EP, context, &object_ops},
		.ops = &endpoint_ops,
		.cm = &connection_ops,
		.msg = &message_ops,
		.rma = &rma_ops,
		.tagged = &no_tagged_ops,
		.atomic = &no_atomic_ops,
		.collective = &no_collective_ops,
	};
	endpoint->fabric = domain->fabric;
	endpoint->domain = domain;
	endpoint->own = address_of(weft_node_name(domain->fabric->weft), 0);
	if (address_valid(info->dest_addr, info->dest_addrlen))
		memcpy(&endpoint->peer, info->dest_addr, sizeof(endpoint->peer));
	endpoint->request = request;
	if (request != NULL)
		request->endpoint = endpoint;
	endpoint->credit = WINDOW_BYTES;
	direction_init(&endpoint->transmit, info->tx_attr->size, info->tx_attr->op_flags);
	direction_init(&endpoint->receive, info->rx_attr->size, info->rx_attr->op_flags);
	TAILQ_INIT(&endpoint->frames);
	TAILQ_INIT(&endpoint->awaiting);
	TAILQ_INIT(&endpoint->answers);
	TAILQ_INIT(&endpoint->backlog);
	domain->users++;
	*result = &endpoint->fid;
	return 0;
}
