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
	static const struct counter_info kinds[] = {HOST_DROPS(COUNTER_INFO)};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		add(context, kinds[i].name, atomic_load(&drops->counts[i]));
}
