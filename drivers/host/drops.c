#include "drivers/host/drops.h"

#include <errno.h>

enum host_drop host_drop_of_errno(int number)
{
	switch (number) {
	case ENETDOWN:
	case ENETUNREACH:
	case EHOSTUNREACH:
	case ENODEV:
	case ENXIO:
		return HOST_DROP_UNREACHABLE;
	case EMSGSIZE:
		return HOST_DROP_TOO_LONG;
	case EPERM:
		return HOST_DROP_FIREWALL;
	case ENOBUFS:
		return HOST_DROP_SEND_QUEUE;
	default:
		return HOST_DROP_UNSENDABLE;
	}
}

void host_drops_report(struct host_drops *drops,
		       void (*add)(void *context, const char *name, uint64_t value), void *context)
{
	static const char *const names[HOST_DROP_KINDS] = {
		[HOST_DROP_QUEUE_FULL] = "receive_queue_full",
		[HOST_DROP_NO_BUFFER] = "receive_no_buffer",
		[HOST_DROP_UNREADABLE] = "receive_failed",
		[HOST_DROP_UNREACHABLE] = "send_unreachable",
		[HOST_DROP_TOO_LONG] = "send_too_long",
		[HOST_DROP_FIREWALL] = "send_forbidden",
		[HOST_DROP_SEND_QUEUE] = "send_queue_full",
		[HOST_DROP_UNSENDABLE] = "send_failed",
	};

	for (enum host_drop kind = 0; kind < HOST_DROP_KINDS; kind++)
		add(context, names[kind], atomic_load(&drops->counts[kind]));
}
