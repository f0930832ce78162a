/* Frames that a Linux interface lost. Lcores count them, and any thread reads them. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* doc/ports.md gives the cause of each. */
enum host_drop {
	HOST_DROP_QUEUE_FULL,
	HOST_DROP_NO_BUFFER,
	HOST_DROP_UNREADABLE,
	HOST_DROP_UNREACHABLE,
	HOST_DROP_TOO_LONG,
	HOST_DROP_FIREWALL,
	HOST_DROP_SEND_QUEUE,
	HOST_DROP_UNSENDABLE,
	HOST_DROP_KINDS,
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
