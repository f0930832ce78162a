/* The many forms of fi_msg(3) and fi_rma(3), each turned into an operation. */
#include <rdma/fi_rma.h>

#include "fabric/endpoint.h"

#define SEND (FI_MSG | FI_SEND)
#define RECEIVE (FI_MSG | FI_RECV)
#define READ (FI_RMA | FI_READ)
#define WRITE (FI_RMA | FI_WRITE)

/* A completion level asks nothing more of a receive. */
#define RECEIVE_FLAGS (RECEIVE_DEFAULTS | COMPLETION_LEVELS | FI_MORE)
#define TRANSMIT_FLAGS (TRANSMIT_DEFAULTS | FI_REMOTE_CQ_DATA | FI_MORE)

#define PART(buffer, length) (&(struct iovec){(void *)(buffer), length})

enum style {
	WITH_DEFAULTS, /* the endpoint's flags apply */
	WITH_FLAGS,    /* the call's alone */
	INJECTED,      /* copied at once, and not reported unless it fails */
};

static ssize_t post(struct fid_ep *fid, enum style style, const struct iovec *parts, size_t count,
		    struct operation *operation)
{
	struct endpoint *endpoint = endpoint_of(&fid->fid);
	bool receives = operation->kind == RECEIVE;
	const struct direction *direction = receives ? &endpoint->receive : &endpoint->transmit;
	LOCK(endpoint->fabric);

	if (direction->queue == NULL)
		return -FI_ENOCQ;
	if (operation->flags & ~(receives ? RECEIVE_FLAGS : TRANSMIT_FLAGS))
		return -FI_EBADFLAGS;
	if (operation_set_parts(operation, parts, count) != 0)
		return -FI_EINVAL;
	if (style == INJECTED)
		operation->flags |= FI_INJECT;
	else if (!direction->selective)
		operation->flags |= FI_COMPLETION;
	/* fi_endpoint(3): an inject's failure names the endpoint. ofi_rxm would misread that. */
	if (style == INJECTED && !endpoint->fabric->layered)
		operation->context = fid->fid.context;
	if (style == WITH_DEFAULTS)
		operation->flags |= direction->defaults;
	if (receives)
		return input_post(endpoint, operation);

	if (operation->kind == READ)
		operation->flags &= ~FI_INJECT;
	if ((operation->flags & FI_INJECT) && operation->length > INJECT_MAX)
		return -FI_EMSGSIZE;
	return output_post(endpoint, operation);
}

static ssize_t receive_vector(struct fid_ep *fid, const struct iovec *parts, UNUSED void **regions,
			      size_t count, UNUSED fi_addr_t peer, void *context)
{
	struct operation operation = {.kind = RECEIVE, .context = context};

	return post(fid, WITH_DEFAULTS, parts, count, &operation);
}

static ssize_t receive_buffer(struct fid_ep *fid, void *buffer, size_t length, void *region,
			      fi_addr_t peer, void *context)
{
	return receive_vector(fid, PART(buffer, length), &region, 1, peer, context);
}

static ssize_t receive_message(struct fid_ep *fid, const struct fi_msg *message, uint64_t flags)
{
	struct operation operation = {.kind = RECEIVE, .context = message->context, .flags = flags};

	return post(fid, WITH_FLAGS, message->msg_iov, message->iov_count, &operation);
}

static ssize_t send_vector(struct fid_ep *fid, const struct iovec *parts, UNUSED void **regions,
			   size_t count, UNUSED fi_addr_t peer, void *context)
{
	struct operation operation = {.kind = SEND, .context = context};

	return post(fid, WITH_DEFAULTS, parts, count, &operation);
}

static ssize_t send_buffer(struct fid_ep *fid, const void *buffer, size_t length, void *region,
			   fi_addr_t peer, void *context)
{
	return send_vector(fid, PART(buffer, length), &region, 1, peer, context);
}

static ssize_t send_message(struct fid_ep *fid, const struct fi_msg *message, uint64_t flags)
{
	struct operation operation = {
		.kind = SEND, .context = message->context, .flags = flags, .data = message->data};

	return post(fid, WITH_FLAGS, message->msg_iov, message->iov_count, &operation);
}

static ssize_t send_data(struct fid_ep *fid, const void *buffer, size_t length, UNUSED void *region,
			 uint64_t data, UNUSED fi_addr_t peer, void *context)
{
	struct operation operation = {
		.kind = SEND, .context = context, .flags = FI_REMOTE_CQ_DATA, .data = data};

	return post(fid, WITH_DEFAULTS, PART(buffer, length), 1, &operation);
}

static ssize_t inject(struct fid_ep *fid, const void *buffer, size_t length, UNUSED fi_addr_t peer)
{
	return post(fid, INJECTED, PART(buffer, length), 1, &(struct operation){.kind = SEND});
}

static ssize_t inject_data(struct fid_ep *fid, const void *buffer, size_t length, uint64_t data,
			   UNUSED fi_addr_t peer)
{
	struct operation operation = {.kind = SEND, .flags = FI_REMOTE_CQ_DATA, .data = data};

	return post(fid, INJECTED, PART(buffer, length), 1, &operation);
}

struct fi_ops_msg message_ops = {
	.size = sizeof(message_ops),
	.recv = receive_buffer,
	.recvv = receive_vector,
	.recvmsg = receive_message,
	.send = send_buffer,
	.sendv = send_vector,
	.sendmsg = send_message,
	.inject = inject,
	.senddata = send_data,
	.injectdata = inject_data,
};

static ssize_t access_message(struct fid_ep *fid, uint64_t kind, const struct fi_msg_rma *message,
			      uint64_t flags)
{
	size_t length = 0;

	for (size_t i = 0; i < message->iov_count; i++)
		length += message->msg_iov[i].iov_len;
	if (message->rma_iov_count != 1 || message->rma_iov->len < length)
		return -FI_EINVAL;
	struct operation operation = {
		.kind = kind,
		.context = message->context,
		.flags = flags,
		.key = message->rma_iov->key,
		.address = message->rma_iov->addr,
		.data = message->data,
	};
	return post(fid, WITH_FLAGS, message->msg_iov, message->iov_count, &operation);
}

static ssize_t read_vector(struct fid_ep *fid, const struct iovec *parts, UNUSED void **regions,
			   size_t count, UNUSED fi_addr_t peer, uint64_t address, uint64_t key,
			   void *context)
{
	struct operation operation = {
		.kind = READ, .context = context, .key = key, .address = address};

	return post(fid, WITH_DEFAULTS, parts, count, &operation);
}

static ssize_t read_buffer(struct fid_ep *fid, void *buffer, size_t length, void *region,
			   fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
	return read_vector(fid, PART(buffer, length), &region, 1, peer, address, key, context);
}

static ssize_t read_message(struct fid_ep *fid, const struct fi_msg_rma *message, uint64_t flags)
{
	return access_message(fid, READ, message, flags);
}

static ssize_t write_vector(struct fid_ep *fid, const struct iovec *parts, UNUSED void **regions,
			    size_t count, UNUSED fi_addr_t peer, uint64_t address, uint64_t key,
			    void *context)
{
	struct operation operation = {
		.kind = WRITE, .context = context, .key = key, .address = address};

	return post(fid, WITH_DEFAULTS, parts, count, &operation);
}

static ssize_t write_buffer(struct fid_ep *fid, const void *buffer, size_t length, void *region,
			    fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
	return write_vector(fid, PART(buffer, length), &region, 1, peer, address, key, context);
}

static ssize_t write_message(struct fid_ep *fid, const struct fi_msg_rma *message, uint64_t flags)
{
	return access_message(fid, WRITE, message, flags);
}

static ssize_t write_data(struct fid_ep *fid, const void *buffer, size_t length,
			  UNUSED void *region, uint64_t data, UNUSED fi_addr_t peer,
			  uint64_t address, uint64_t key, void *context)
{
	struct operation operation = {
		.kind = WRITE,
		.context = context,
		.flags = FI_REMOTE_CQ_DATA,
		.key = key,
		.address = address,
		.data = data,
	};

	return post(fid, WITH_DEFAULTS, PART(buffer, length), 1, &operation);
}

static ssize_t inject_write(struct fid_ep *fid, const void *buffer, size_t length,
			    UNUSED fi_addr_t peer, uint64_t address, uint64_t key)
{
	struct operation operation = {.kind = WRITE, .key = key, .address = address};

	return post(fid, INJECTED, PART(buffer, length), 1, &operation);
}

static ssize_t inject_write_data(struct fid_ep *fid, const void *buffer, size_t length,
				 uint64_t data, UNUSED fi_addr_t peer, uint64_t address,
				 uint64_t key)
{
	struct operation operation = {
		.kind = WRITE,
		.flags = FI_REMOTE_CQ_DATA,
		.key = key,
		.address = address,
		.data = data,
	};

	return post(fid, INJECTED, PART(buffer, length), 1, &operation);
}

struct fi_ops_rma rma_ops = {
	.size = sizeof(rma_ops),
	.read = read_buffer,
	.readv = read_vector,
	.readmsg = read_message,
	.write = write_buffer,
	.writev = write_vector,
	.writemsg = write_message,
	.inject = inject_write,
	.writedata = write_data,
	.injectdata = inject_write_data,
};
