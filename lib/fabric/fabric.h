/*
 * libweft-fi.so, the libfabric provider. See doc/mpi.md.
 *
 * A fabric is an attachment to this machine's node, and a connected endpoint is a stream. The node
 * cannot reach the program's own memory, so all data is copied through frames of shared memory, by
 * whichever thread reads a queue. One lock covers a fabric and all that was opened from it: each
 * entry point takes it, and the functions declared in these headers expect it unless they say so.
 */
#pragma once

#include <netinet/in.h>
#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>
#include <stdbool.h>

#include "base/memory.h"
#include "library/weft.h"

#define PROVIDER_NAME "weft"
#define PROTOCOL_VERSION 1

#define VECTOR_MAX 4	   /* parts of a buffer: as many as ofi_rxm passes on */
#define INJECT_MAX 8192	   /* well within a frame, and within ofi_rxm's eager limit */
#define QUEUE_DEFAULT 1024 /* operations of an endpoint, in each direction */
#define QUEUE_MAX 65536
#define CONNECTION_DATA_MAX 248 /* what the greeting leaves of WEFT_PRIVATE_MAX */

#define COMPLETION_LEVELS (FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)
/* What op_flags may hold. */
#define TRANSMIT_DEFAULTS (COMPLETION_LEVELS | FI_COMPLETION | FI_INJECT)
#define RECEIVE_DEFAULTS FI_COMPLETION

/* For each entry of a table of operations that the provider doesn't offer. */
#define ABSENT ((void *)absent)
ssize_t absent(void);

#define WARN(...) FI_WARN(&provider, FI_LOG_EP_CTRL, __VA_ARGS__)
extern struct fi_provider provider;

struct fabric {
	struct fid_fabric fid;
	pthread_mutex_t lock;
	struct weft *weft;
	/*
	 * ofi_rxm is on top. It hides connections from the program, and drops what is said of a
	 * receive of its own, so a connection that fails has to fail the completion queue as well.
	 */
	bool layered;
	int exits_on_loss;
	bool stopped;	     /* the node has, and every completion of it has been handled */
	unsigned int users;  /* domains, event queues and passive endpoints */
	unsigned int asleep; /* waiters that are armed */
	TAILQ_HEAD(, waiter) waiters;
	TAILQ_HEAD(, request) requests;
	TAILQ_HEAD(frames, frame) spare_frames;
	char (*nodes)[WEFT_NAME_SIZE]; /* as last heard from the node */
	size_t node_count;
};

/* Holds the lock until the end of the block. */
#define LOCK(owner) \
	__attribute__((cleanup(fabric_unlock))) UNUSED struct fabric *locked = fabric_lock(owner)

struct fabric *fabric_lock(struct fabric *fabric);
void fabric_unlock(struct fabric **held);

/* Handles what the node has completed. Returns whether there was anything. */
bool fabric_progress(struct fabric *fabric);

/* Tells the user what is lost, and why. With FI_WEFT_EXIT_ON_LOSS it doesn't return. */
void fabric_report_loss(const struct fabric *fabric, const char *what, const char *cause);

/* info.c: fi_getinfo(), which needs no lock */
int info_get(uint32_t version, const char *node, const char *service, uint64_t flags,
	     const struct fi_info *hints, struct fi_info **result);
