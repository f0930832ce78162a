#include "fabric/listener.h"

#include <errno.h>
#include <string.h>

#include "fabric/address.h"
#include "fabric/endpoint.h"
#include "fabric/segments.h"

struct listener {
	struct fid_pep fid;
	struct fabric *fabric;
	struct event_queue *events;
	struct fi_info *info; /* the model for that of each request */
	struct sockaddr_in6 address;
	struct weft_listener *listening;
	bool forbids_segments;
};

static struct listener *listener_of(struct fid *fid)
{
	return CONTAINER_OF(fid, struct listener, fid.fid);
}

struct request *request_find(const struct fabric *fabric, const struct fid *handle)
{
	struct request *request;

	TAILQ_FOREACH(request, &fabric->requests, link)
		if (&request->fid == handle)
			break;
	return request;
}

void request_free(struct request *request)
{
	if (request == NULL)
		return;
	if (request->stream != NULL)
		weft_close(request->stream);
	if (request->endpoint != NULL)
		request->endpoint->request = NULL;
	TAILQ_REMOVE(&request->fabric->requests, request, link);
	free(request);
}

static int close_request(struct fid *fid)
{
	struct request *request = CONTAINER_OF(fid, struct request, fid);
	LOCK(request->fabric);

	request_free(request);
	return 0;
}

static struct fi_ops request_ops = {
	.size = sizeof(request_ops),
	.close = close_request,
	.bind = ABSENT,
	.control = ABSENT,
	.ops_open = ABSENT,
};

void listener_requested(struct listener *listener, struct weft_stream *stream)
{
	size_t length;
	const void *data = greeting_read(stream, &length);
	struct fi_info *info = data != NULL ? fi_dupinfo(listener->info) : NULL;

	if (info == NULL) {
		WARN("rejected a program on %s: no provider of this version\n", weft_peer(stream));
		weft_reject(stream, NULL, 0);
		return;
	}
	struct request *request = NEW(struct request);
	request->fid = (struct fid){FI_CLASS_CONNREQ, NULL, &request_ops};
	request->fabric = listener->fabric;
	request->stream = stream;
	TAILQ_INSERT_TAIL(&listener->fabric->requests, request, link);

	info->handle = &request->fid;
	address_store(&info->src_addr, &info->src_addrlen, listener->address);
	address_store(&info->dest_addr, &info->dest_addrlen, address_of(weft_peer(stream), 0));
	event_queue_add(listener->events, FI_CONNREQ, &listener->fid.fid, info, data, length);
}

static int reject(struct fid_pep *fid, struct fid *handle, const void *data, size_t length)
{
	struct fabric *fabric = listener_of(&fid->fid)->fabric;
	struct greeting greeting;
	LOCK(fabric);
	struct request *request = request_find(fabric, handle);

	if (request == NULL)
		return -FI_EINVAL;
	weft_reject(request->stream, &greeting, greeting_write(&greeting, data, length));
	request->stream = NULL;
	request_free(request);
	return 0;
}

static void restore_segments(struct listener *listener)
{
	if (listener->forbids_segments)
		segments_restore();
	listener->forbids_segments = false;
}

static int start_listening(struct fid_pep *fid)
{
	struct listener *listener = listener_of(&fid->fid);
	uint16_t port = ntohs(listener->address.sin6_port);
	LOCK(listener->fabric);

	restore_segments(listener);
	if (listener->events == NULL)
		return -FI_ENOEQ;
	if (listener->listening != NULL)
		return -FI_EOPBADSTATE;
	listener->listening = weft_listen(listener->fabric->weft, port, listener);
	if (listener->listening == NULL)
		return -errno;
	listener->address.sin6_port = htons(weft_listener_port(listener->listening));
	return 0;
}

static int take_address(struct listener *listener, const void *address, size_t length)
{
	struct sockaddr_in6 given;

	if (!address_valid(address, length))
		return -FI_EINVAL;
	memcpy(&given, address, sizeof(given));
	if (!address_names(&given, weft_node_name(listener->fabric->weft)))
		return -FI_EADDRNOTAVAIL;
	listener->address.sin6_port = given.sin6_port;
	return 0;
}

static int set_name(struct fid *fid, void *address, size_t length)
{
	struct listener *listener = listener_of(fid);
	LOCK(listener->fabric);

	return listener->listening ? -FI_EOPBADSTATE : take_address(listener, address, length);
}

static int get_name(struct fid *fid, void *address, size_t *length)
{
	LOCK(listener_of(fid)->fabric);

	return address_copy_out(&listener_of(fid)->address, address, length);
}

static int bind_queue(struct fid *fid, struct fid *queue, uint64_t flags)
{
	struct listener *listener = listener_of(fid);
	LOCK(listener->fabric);

	if (flags != 0)
		return -FI_EBADFLAGS;
	return event_queue_bind(&listener->events, queue, listener->fabric);
}

static int close_listener(struct fid *fid)
{
	struct listener *listener = listener_of(fid);
	LOCK(listener->fabric);

	restore_segments(listener);
	if (listener->listening != NULL)
		weft_listener_close(listener->listening);
	event_queue_unbind(listener->events, fid);
	listener->fabric->users--;
	fi_freeinfo(listener->info);
	free(listener);
	return 0;
}

static struct fi_ops object_ops = {
	.size = sizeof(object_ops),
	.close = close_listener,
	.bind = bind_queue,
	.control = ABSENT,
	.ops_open = ABSENT,
};

static struct fi_ops_cm listener_ops = {
	.size = sizeof(listener_ops),
	.setname = set_name,
	.getname = get_name,
	.getpeer = ABSENT,
	.connect = ABSENT,
	.listen = start_listening,
	.accept = ABSENT,
	.reject = reject,
	.shutdown = ABSENT,
};

int listener_open(struct fid_fabric *fid, struct fi_info *info, struct fid_pep **result,
		  void *context)
{
	struct fabric *fabric = CONTAINER_OF(fid, struct fabric, fid);
	LOCK(fabric);
	struct listener listener = {
		.fid = {{FI_CLASS_PEP, context, &object_ops}, &endpoint_ops, &listener_ops},
		.fabric = fabric,
		.forbids_segments = fabric->layered,
		.address = address_of(weft_node_name(fabric->weft), 0),
	};

	if (info == NULL)
		return -FI_EINVAL;
	int error = info->src_addr ? take_address(&listener, info->src_addr, info->src_addrlen) : 0;
	if (error != 0)
		return error;
	listener.info = fi_dupinfo(info);
	if (listener.info == NULL)
		return -FI_ENOMEM;
	if (listener.forbids_segments)
		segments_forbid();
	fabric->users++;
	*result = memory_copy(&listener, sizeof(listener));
	return 0;
}
