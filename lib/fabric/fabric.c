/* The provider's entry point, and the fabric: its attachment, and the progress of all on it. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "fabric/endpoint.h"
#include "fabric/listener.h"

/* So that a peer that never pauses cannot keep a thread inside one call. */
#define PROGRESS_BURST 64

/* Enough for every stream's frames. Only those that have been used take memory. */
#define SHARED_BYTES ((size_t)WEFT_HANDLES_MAX * (FRAMES_POSTED + FRAMES_SENT_MAX) * FRAME_STRIDE)

#define EXIT_ON_LOSS "exit_on_loss" /* libfabric reads it from FI_WEFT_EXIT_ON_LOSS */

ssize_t absent(void)
{
	return -FI_ENOSYS;
}

struct fabric *fabric_lock(struct fabric *fabric)
{
	pthread_mutex_lock(&fabric->lock);
	return fabric;
}

/* A call that waited for the node may have taken the wake-up that another thread sleeps for. */
void fabric_unlock(struct fabric **held)
{
	struct fabric *fabric = *held;

	if (fabric->asleep > 0 && !fabric->stopped && weft_arm(fabric->weft) != 0)
		waiters_rouse(fabric);
	pthread_mutex_unlock(&fabric->lock);
}

/*
 * Open MPI 4.1 crashes on an error that belongs to none of its operations, and ofi_rxm has no other
 * way to tell it. Exit handlers are skipped: one that called MPI would wait for the lock held here.
 */
void fabric_report_loss(const struct fabric *fabric, const char *what, const char *cause)
{
	const char *own = weft_node_name(fabric->weft);

	if (!fabric->exits_on_loss) {
		WARN("%s lost %s: %s\n", own, what, cause);
		return;
	}
	fflush(stdout);
	fprintf(stderr, "weft: a program on %s lost %s: %s\n", own, what, cause);
	_exit(EXIT_FAILURE);
}

static void dispatch(const struct weft_completion *completion)
{
	switch (completion->event) {
	case WEFT_REQUESTED:
		listener_requested(completion->context, completion->stream);
		break;
	case WEFT_CONNECTED:
		connection_answered(completion->context, completion->status, completion->cause);
		break;
	case WEFT_ENDED:
		connection_end(completion->context, -completion->status, completion->cause);
		break;
	case WEFT_SENT:
		output_sent(completion->context, completion->status);
		break;
	case WEFT_RECEIVED:
		input_received(completion->context, completion->status, completion->length);
		break;
	default:
		break;
	}
}

bool fabric_progress(struct fabric *fabric)
{
	struct weft_completion completion;
	int handled = 0, result = 0;

	if (fabric->stopped)
		return false;
	/* One at a time: handling it may close the stream that the next belongs to. */
	while (handled < PROGRESS_BURST && (result = weft_poll(fabric->weft, &completion, 1)) > 0) {
		dispatch(&completion);
		handled++;
	}
	if (result < 0) {
		fabric_report_loss(fabric, "its node", weft_error());
		fabric->stopped = true;
	}
	if (handled == 0 && !fabric->stopped)
		return false;
	waiters_rouse(fabric);
	return true;
}

static int try_wait(struct fid_fabric *fid, struct fid **fids, int count)
{
	LOCK(CONTAINER_OF(fid, struct fabric, fid));

	for (int i = 0; i < count; i++) {
		int result = -FI_EINVAL;

		if (fids[i]->fclass == FI_CLASS_CQ)
			result = completion_queue_try_wait(fids[i]);
		else if (fids[i]->fclass == FI_CLASS_EQ)
			result = event_queue_try_wait(fids[i]);
		if (result != 0)
			return result;
	}
	return 0;
}

static int close_fabric(struct fid *fid)
{
	struct fabric *fabric = CONTAINER_OF(fid, struct fabric, fid.fid);

	if (fabric->users > 0)
		return -FI_EBUSY;
	while (!TAILQ_EMPTY(&fabric->requests))
		request_free(TAILQ_FIRST(&fabric->requests));
	frames_free(fabric);
	weft_detach(fabric->weft);
	pthread_mutex_destroy(&fabric->lock);
	free(fabric->nodes);
	free(fabric);
	return 0;
}

static struct fi_ops object_ops = {
	.size = sizeof(object_ops),
	.close = close_fabric,
	.bind = ABSENT,
	.control = ABSENT,
	.ops_open = ABSENT,
};

static struct fi_ops_fabric fabric_ops = {
	.size = sizeof(fabric_ops),
	.domain = domain_open,
	.passive_ep = listener_open,
	.eq_open = event_queue_open,
	.wait_open = ABSENT,
	.trywait = try_wait,
};

static int open_fabric(UNUSED struct fi_fabric_attr *attr, struct fid_fabric **result,
		       void *context)
{
	struct weft *weft = weft_attach(NULL, SHARED_BYTES);

	if (weft == NULL) {
		int error = errno;

		WARN("%s\n", weft_error());
		return -error;
	}
	struct fabric *fabric = NEW(struct fabric);
	fabric->fid.fid = (struct fid){FI_CLASS_FABRIC, context, &object_ops};
	fabric->fid.ops = &fabric_ops;
	fabric->weft = weft;
	fi_param_get_bool(&provider, EXIT_ON_LOSS, &fabric->exits_on_loss);
	pthread_mutex_init(&fabric->lock, NULL);
	TAILQ_INIT(&fabric->waiters);
	TAILQ_INIT(&fabric->requests);
	TAILQ_INIT(&fabric->spare_frames);
	*result = &fabric->fid;
	return 0;
}

struct fi_provider provider = {
	.name = PROVIDER_NAME,
	.version = FI_VERSION(PROTOCOL_VERSION, 0),
	.fi_version = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION),
	.getinfo = info_get,
	.fabric = open_fabric,
};

__attribute__((visibility("default"))) struct fi_provider *fi_prov_ini(void);

struct fi_provider *fi_prov_ini(void)
{
	fi_param_define(&provider, EXIT_ON_LOSS, FI_PARAM_BOOL,
			"When a connection or the node is lost, print the cause and exit with "
			"status 1 (default: no)");
	return &provider;
}
