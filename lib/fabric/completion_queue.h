/* Completion queues, which hold finished operations and so cannot overrun. See fi_cq(3). */
#pragma once

#include "fabric/domain.h"
#include "fabric/operation.h"
#include "fabric/waiter.h"

struct completion_queue {
	struct fid_cq fid;
	struct domain *domain;
	struct waiter waiter;
	unsigned int users; /* directions of endpoints that are bound to it */
	size_t entry_size;
	struct operations finished;
	int failure;	/* for one read to return, once `finished` is empty */
	bool told_stop; /* that the node has stopped */
	bool signalled; /* by fi_cq_signal() */
};

int completion_queue_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **result,
			  void *context);
int completion_queue_try_wait(struct fid *fid);

/* Takes over the operation. `error` is what libfabric calls it, and `cause` one of cause.h. */
void completion_queue_add(struct completion_queue *queue, struct operation *operation, int error,
			  int cause);
/* An error that belongs to no operation. `queue` may be NULL. */
void completion_queue_fail(struct completion_queue *queue, int error);
