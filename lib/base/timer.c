#include "base/timer.h"

#include "base/memory.h"

static bool fires_before(const struct timer *a, const struct timer *b)
{
	return a->deadline_ns != b->deadline_ns ? a->deadline_ns < b->deadline_ns
						: a->order < b->order;
}

static void place(struct timers *timers, struct timer *timer, size_t slot)
{
	timers->heap[slot] = timer;
	timer->slot = slot;
}

/* Moves a timer from a vacant slot to where the heap's order wants it. */
static void settle(struct timers *timers, struct timer *timer, size_t slot)
{
	struct timer **heap = timers->heap;

	for (; slot > 1 && fires_before(timer, heap[slot / 2]); slot /= 2)
		place(timers, heap[slot / 2], slot);
	for (size_t child = 2 * slot; child <= timers->count; slot = child, child *= 2) {
		if (child < timers->count && fires_before(heap[child + 1], heap[child]))
			child++;
		if (!fires_before(heap[child], timer))
			break;
		place(timers, heap[child], slot);
	}
	place(timers, timer, slot);
}

void timer_init(struct timer *timer, struct timers *timers, void (*fire)(void *), void *context)
{
	*timer = (struct timer){.timers = timers, .fire = fire, .context = context};
}

void timer_set(struct timer *timer, uint64_t deadline_ns)
{
	struct timers *timers = timer->timers;

	timer->deadline_ns = deadline_ns;
	timer->order = timers->next_order++;
	if (!timer_is_set(timer)) {
		timer->slot = ++timers->count;
		RESERVE(timers->heap, timers->capacity, timers->count + 1);
	}
	settle(timers, timer, timer->slot);
}

void timer_cancel(struct timer *timer)
{
	if (!timer_is_set(timer))
		return;

	struct timers *timers = timer->timers;
	struct timer *last = timers->heap[timers->count--];

	if (last != timer)
		settle(timers, last, timer->slot);
	timer->slot = 0;
}

uint64_t timers_next_ns(const struct timers *timers)
{
	return timers->count > 0 ? timers->heap[1]->deadline_ns : TIME_NEVER;
}

size_t timers_run(struct timers *timers)
{
	size_t fired = 0;

	for (; timers_next_ns(timers) <= timers->now_ns; fired++) {
		struct timer *timer = timers->heap[1];

		timer_cancel(timer);
		timer->fire(timer->context);
	}
	return fired;
}

bool timers_step(struct timers *timers, uint64_t limit_ns)
{
	uint64_t next_ns = timers_next_ns(timers);

	if (next_ns > limit_ns || next_ns == TIME_NEVER) {
		if (limit_ns != TIME_NEVER)
			timers->now_ns = MAX(timers->now_ns, limit_ns);
		return false;
	}
	timers->now_ns = MAX(timers->now_ns, next_ns);
	timers_run(timers);
	return true;
}

void timers_release(struct timers *timers)
{
	free(timers->heap);
	*timers = (struct timers){0};
}
