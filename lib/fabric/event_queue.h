/* Event queues, which tell of connections. See fi_eq(3). */
#pragma once

#include "fabric/waiter.h"

struct event_queue {
	struct fid_eq fid;
	struct waiter waiter;
	unsigned int users; /* endpoints that are bound to it */
	bool writable;
	bool told_stop; /* that the node has stopped */
	TAILQ_HEAD(, event) events;
	uint8_t error_data[CONNECTION_DATA_MAX]; /* lent to the reader of the last error */
};

int event_queue_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **result,
		     void *context);
int event_queue_try_wait(struct fid *fid);

/* fi_ep_bind() and fi_pep_bind(), into the endpoint's `binding`. */
int event_queue_bind(struct event_queue **binding, struct fid *fid, const struct fabric *fabric);
/* Drops the unread events of `source` too. `queue` may be NULL. */
void event_queue_unbind(struct event_queue *queue, const struct fid *source);

/* Takes over `info`, which only FI_CONNREQ has. */
void event_queue_add(struct event_queue *queue, uint32_t kind, struct fid *source,
		     struct fi_info *info, const void *data, size_t length);
void event_queue_add_error(struct event_queue *queue, struct fid *source, int error,
			   const void *data, size_t length);
