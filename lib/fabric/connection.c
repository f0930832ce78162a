/* How an endpoint gets its stream, and how it loses it. See fi_cm(3). */
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/time.h"
#include "fabric/address.h"
#include "fabric/cause.h"
#include "fabric/endpoint.h"
#include "fabric/listener.h"

/* A peer that takes nothing for this long gets a reset in place of the last frames. */
#define LINGER_NS (10 * SECOND_NS)
#define LINGER_STEP_MS 1 /* most frames complete quietly, so there is no wake-up to wait for */

static void release(struct endpoint *endpoint, int cause)
{
	if (endpoint->stream != NULL)
		weft_close(endpoint->stream);
	endpoint->stream = NULL;
	while (!TAILQ_EMPTY(&endpoint->frames))
		frame_release(TAILQ_FIRST(&endpoint->frames));
	endpoint->frames_sent = 0;
	endpoint->state = ENDPOINT_ENDED;
	endpoint->cause = cause;
	operations_free(&endpoint->answers);
	direction_cancel(&endpoint->transmit, &endpoint->awaiting, cause);
	direction_cancel(&endpoint->transmit, &endpoint->transmit.posted, cause);
	direction_cancel(&endpoint->receive, &endpoint->receive.posted, cause);
}

/* Without this ofi_rxm would connect again, for ever or as if no message had been lost. */
static void report_failure(struct endpoint *endpoint, int cause, const char *detail)
{
	char *what = string_format("its connection with %s",
				   endpoint->stream ? weft_peer(endpoint->stream) : "a node");

	fabric_report_loss(endpoint->fabric, what, detail ?: cause_text(cause, NULL, 0));
	free(what);
	if (endpoint->fabric->layered)
		completion_queue_fail(endpoint->receive.queue, cause);
}

static void announce_shutdown(struct endpoint *endpoint)
{
	endpoint->owes_shutdown = false;
	event_queue_add(endpoint->events, FI_SHUTDOWN, &endpoint->fid.fid, NULL, NULL, 0);
}

void connection_end(struct endpoint *endpoint, int cause, const char *detail)
{
	if (cause != EPIPE)
		report_failure(endpoint, cause, detail);
	release(endpoint, cause);
	/* ofi_rxm closes the endpoint at this event, and would lose what it has yet to receive. */
	endpoint->owes_shutdown = endpoint->fabric->layered && !TAILQ_EMPTY(&endpoint->backlog);
	if (!endpoint->owes_shutdown)
		announce_shutdown(endpoint);
}

void connection_drained(struct endpoint *endpoint)
{
	direction_cancel(&endpoint->receive, &endpoint->receive.posted, endpoint->cause);
	if (endpoint->owes_shutdown && TAILQ_EMPTY(&endpoint->backlog))
		announce_shutdown(endpoint);
}

static void linger(struct endpoint *endpoint)
{
	uint64_t deadline = clock_now_ns() + LINGER_NS;

	while (endpoint->frames_sent > 0 && clock_now_ns() < deadline) {
		unsigned int before = endpoint->frames_sent;

		if (!fabric_progress(endpoint->fabric))
			poll(NULL, 0, LINGER_STEP_MS);
		if (endpoint->frames_sent < before)
			deadline = clock_now_ns() + LINGER_NS;
	}
}

void connection_close(struct endpoint *endpoint)
{
	request_free(endpoint->request);
	endpoint->state = ENDPOINT_CLOSING;
	linger(endpoint);
	release(endpoint, ECANCELED);
	input_drop_backlog(endpoint);
}

static void establish(struct endpoint *endpoint, const void *data, size_t length)
{
	endpoint->state = ENDPOINT_CONNECTED;
	event_queue_add(endpoint->events, FI_CONNECTED, &endpoint->fid.fid, NULL, data, length);
	input_start(endpoint);
}

void connection_answered(struct endpoint *endpoint, int status, const char *detail)
{
	size_t length = 0;
	const void *data = endpoint->stream ? greeting_read(endpoint->stream, &length) : NULL;
	int cause = -status ?: EPROTO;

	if (status == 0 && data != NULL) {
		establish(endpoint, data, length);
		return;
	}
	/* A greeting shows that the peer is well, and has its reasons. */
	if (data == NULL)
		report_failure(endpoint, cause, status != 0 ? detail : NULL);
	event_queue_add_error(endpoint->events, &endpoint->fid.fid, cause, data, length);
	release(endpoint, cause);
}

static int prepare(struct endpoint *endpoint)
{
	if (endpoint->state > ENDPOINT_ENABLED)
		return -FI_EOPBADSTATE;
	return endpoint->fabric->stopped ? -FI_ENOTCONN : endpoint_enable(endpoint);
}

static int connect_to(struct fid_ep *fid, const void *address, const void *data, size_t length)
{
	struct endpoint *endpoint = endpoint_of(&fid->fid);
	struct greeting greeting;
	LOCK(endpoint->fabric);
	int error = endpoint->request != NULL ? -FI_EOPBADSTATE : prepare(endpoint);

	if (error != 0)
		return error;
	address = address ?: &endpoint->peer;
	if (!address_valid(address, sizeof(endpoint->peer)))
		return -FI_EINVAL;
	memmove(&endpoint->peer, address, sizeof(endpoint->peer));
	const char *node = address_resolve(endpoint->fabric, &endpoint->peer);
	if (node == NULL) {
		connection_answered(endpoint, -EHOSTUNREACH, NULL);
		return 0;
	}
	endpoint->stream =
		weft_connect(endpoint->fabric->weft, node, ntohs(endpoint->peer.sin6_port),
			     &greeting, greeting_write(&greeting, data, length), endpoint);
	if (endpoint->stream == NULL)
		return -errno;
	endpoint->state = ENDPOINT_CONNECTING;
	return 0;
}

static int accept_request(struct fid_ep *fid, const void *data, size_t length)
{
	struct endpoint *endpoint = endpoint_of(&fid->fid);
	struct greeting greeting;
	LOCK(endpoint->fabric);
	struct request *request = endpoint->request;
	int error = request == NULL ? -FI_EOPBADSTATE : prepare(endpoint);

	if (error != 0)
		return error;
	error = weft_accept(request->stream, &greeting, greeting_write(&greeting, data, length),
			    endpoint);
	if (error != 0)
		return error;
	endpoint->stream = request->stream;
	request->stream = NULL;
	request_free(request);
	establish(endpoint, NULL, 0);
	return 0;
}

static int shut_down(struct fid_ep *fid, uint64_t flags)
{
	struct endpoint *endpoint = endpoint_of(&fid->fid);
	LOCK(endpoint->fabric);

	if (flags != 0)
		return -FI_EBADFLAGS;
	if (endpoint->state < ENDPOINT_CONNECTING)
		return -FI_EOPBADSTATE;
	connection_close(endpoint);
	return 0;
}

static int get_name(struct fid *fid, void *address, size_t *length)
{
	return address_copy_out(&endpoint_of(fid)->own, address, length);
}

static int get_peer(struct fid_ep *fid, void *address, size_t *length)
{
	struct endpoint *endpoint = endpoint_of(&fid->fid);
	LOCK(endpoint->fabric);

	if (endpoint->state != ENDPOINT_CONNECTED)
		return -FI_ENOTCONN;
	return address_copy_out(&endpoint->peer, address, length);
}

struct fi_ops_cm connection_ops = {
	.size = sizeof(connection_ops),
	.setname = ABSENT,
	.getname = get_name,
	.getpeer = get_peer,
	.connect = connect_to,
	.listen = ABSENT,
	.accept = accept_request,
	.reject = ABSENT,
	.shutdown = shut_down,
};
