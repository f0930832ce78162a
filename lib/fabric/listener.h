/* Passive endpoints, and the connection requests that come to them. */
#pragma once

#include "fabric/fabric.h"

struct listener;

/* From FI_CONNREQ until it is accepted or rejected. It may outlive its listener. */
struct request {
	struct fid fid; /* the `handle` of the event's fi_info */
	TAILQ_ENTRY(request) link;
	struct fabric *fabric;
	struct weft_stream *stream;
	struct endpoint *endpoint; /* that was opened to accept it */
};

int listener_open(struct fid_fabric *fid, struct fi_info *info, struct fid_pep **result,
		  void *context);
void listener_requested(struct listener *listener, struct weft_stream *stream);

/* NULL unless the handle is of a request that is still open. */
struct request *request_find(const struct fabric *fabric, const struct fid *handle);
/* Closes its stream, if it still has one. `request` may be NULL. */
void request_free(struct request *request);
