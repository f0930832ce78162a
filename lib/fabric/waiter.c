#include "fabric/waiter.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/deadline.h"

static bool watch(const struct waiter *waiter, int descriptor)
{
	struct epoll_event event = {.events = EPOLLIN};

	return epoll_ctl(waiter->descriptor, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

int waiter_open(struct waiter *waiter, struct fabric *fabric, enum fi_wait_obj kind)
{
	*waiter = (struct waiter){.fabric = fabric, .descriptor = -1, .bell = -1};
	if (kind == FI_WAIT_NONE)
		return 0;
	if (kind != FI_WAIT_UNSPEC && kind != FI_WAIT_FD)
		return -FI_ENOSYS;

	waiter->descriptor = epoll_create1(EPOLL_CLOEXEC);
	if (waiter->descriptor < 0)
		return -errno;
	TAILQ_INSERT_TAIL(&fabric->waiters, waiter, link);
	waiter->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (waiter->bell >= 0 && watch(waiter, waiter->bell) &&
	    (fabric->stopped || watch(waiter, weft_descriptor(fabric->weft))))
		return 0;
	int error = errno;
	waiter_close(waiter);
	return -error;
}

void waiter_close(struct waiter *waiter)
{
	if (waiter->descriptor < 0)
		return;
	waiter_wake(waiter);
	TAILQ_REMOVE(&waiter->fabric->waiters, waiter, link);
	close(waiter->bell);
	close(waiter->descriptor);
}

int waiter_control(const struct waiter *waiter, int command, void *argument)
{
	if (command == FI_GETWAITOBJ) {
		*(enum fi_wait_obj *)argument = waiter->descriptor < 0 ? FI_WAIT_NONE : FI_WAIT_FD;
		return 0;
	}
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	if (waiter->descriptor < 0)
		return -FI_ENODATA;
	*(int *)argument = waiter->descriptor;
	return 0;
}

int waiter_arm(struct waiter *waiter, bool ready)
{
	struct fabric *fabric = waiter->fabric;
	eventfd_t rings;

	if (waiter->descriptor < 0)
		return -FI_EINVAL;
	if (ready)
		return -FI_EAGAIN;
	if (!fabric->stopped && weft_arm(fabric->weft) != 0) {
		fabric_progress(fabric);
		return -FI_EAGAIN;
	}
	if (waiter->rung)
		eventfd_read(waiter->bell, &rings);
	fabric->asleep += !waiter->armed;
	waiter->armed = true;
	waiter->rung = false;
	return 0;
}

void waiter_wake(struct waiter *waiter)
{
	if (!waiter->armed)
		return;
	waiter->fabric->asleep--;
	waiter->armed = false;
	waiter->rung = true;
	eventfd_write(waiter->bell, 1);
}

void waiters_rouse(struct fabric *fabric)
{
	struct waiter *waiter;

	if (fabric->asleep == 0 && !fabric->stopped)
		return;
	TAILQ_FOREACH(waiter, &fabric->waiters, link) {
		waiter_wake(waiter);
		/* It would stay readable for ever. */
		if (fabric->stopped)
			epoll_ctl(waiter->descriptor, EPOLL_CTL_DEL, weft_descriptor(fabric->weft),
				  NULL);
	}
}

bool waiter_sleep(struct waiter *waiter, uint64_t deadline)
{
	struct pollfd watched = {.fd = waiter->descriptor, .events = POLLIN};

	if (clock_now_ns() >= deadline)
		return false;
	if (waiter_arm(waiter, false) != 0)
		return true;
	pthread_mutex_unlock(&waiter->fabric->lock);
	int result = poll(&watched, 1, milliseconds_until(deadline));
	pthread_mutex_lock(&waiter->fabric->lock);
	return result >= 0;
}
