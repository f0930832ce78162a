/* Frames that a Linux interface lost. Lcores count them, and any thread reads them. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/counter.h"

#define HOST_DROPS(X)                                                                         \
	X(HOST_DROP_QUEUE_FULL, "receive_queue_full", "the socket's receive buffer was full") \
	X(HOST_DROP_NO_BUFFER, "receive_no_buffer", "the large pool was dry")                 \
	X(HOST_DROP_UNREADABLE, "receive_failed", "the kernel could not hand the frame over") \
	X(HOST_DROP_UNREACHABLE, "send_unreachable", "the link was down, or had no route")    \
	X(HOST_DROP_TOO_LONG, "send_too_long", "longer than the interface's MTU")             \
	X(HOST_DROP_FIREWALL, "send_forbidden", "the host's firewall refused it")             \
	X(HOST_DROP_SEND_QUEUE, "send_queue_full", "the interface's queue was full")          \
	X(HOST_DROP_UNSENDABLE, "send_failed", "refused for another reason")

enum host_drop {
	HOST_DROPS(COUNTER_ID) HOST_DROP_KINDS
};

struct host_drops {
	_Atomic uint64_t counts[HOST_DROP_KINDS];
};

static inline void host_drops_add(struct host_drops *drops, enum host_drop kind, uint64_t count)
{
	atomic_fetch_add_explicit(&drops->counts[kind], count, memory_order_relaxed);
}

/* The kind of drop that a failed send's errno stands for. */
enum host_drop host_drop_of_errno(int number);
void host_drops_report(struct host_drops *drops,
		       void (*add)(void *context, const char *name, uint64_t value), void *context);
