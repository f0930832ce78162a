/* What C11 lacks. MIN, MAX, howmany and roundup come from <sys/param.h>. */
#pragma once

#include <stddef.h>
#include <sys/param.h>
#include <sys/queue.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define PACKED __attribute__((packed))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* TAILQ_FOREACH whose body may remove `item`. */
#define TAILQ_FOREACH_SAFE(item, head, link, next)                                       \
	for ((item) = TAILQ_FIRST(head); (item) && ((next) = TAILQ_NEXT(item, link), 1); \
	     (item) = (next))
