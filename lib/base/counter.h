/*
 * Named counters. A layer declares its own once, and each lcore counts in its own copy:
 *
 *	#define TCP_COUNTERS(X) X(TCP_RETRANSMITS, "retransmits", "segments sent again") ...
 *	enum { TCP_COUNTERS(COUNTER_ID) };
 *	const struct counter_table tcp_counters = COUNTER_TABLE("tcp", TCP_COUNTERS);
 *
 * Users see "tcp.retransmits". The name of a counter of dropped packets starts with "drop_".
 */
#pragma once

#include <stdint.h>

#include "base/macros.h"

struct counter_info {
	const char *name;
	const char *help;
};

struct counter_table {
	const char *layer;
	const struct counter_info *counters;
	size_t count;
};

#define COUNTER_ID(id, name, help) id,
#define COUNTER_INFO(id, name, help) {name, help},
#define COUNTER_TABLE(layer, LIST)                                                      \
	{                                                                               \
		layer, (const struct counter_info[]){LIST(COUNTER_INFO)},               \
			ARRAY_SIZE(((const struct counter_info[]){LIST(COUNTER_INFO)})) \
	}

struct counter_group {
	struct counter_group *next;
	const struct counter_table *table;
	uint64_t values[];
};

/* Ready for use when zeroed. Groups are in order of first use. */
struct counters {
	struct counter_group *first;
};

/* The values of a table's counters, indexed by their ids. Valid until counters_release(). */
uint64_t *counters_of(struct counters *counters, const struct counter_table *table);
/* The value of "layer.name", or NULL if there is no such counter. */
const uint64_t *counters_find(const struct counters *counters, const char *name);
void counters_add(struct counters *sum, const struct counters *counters);
void counters_release(struct counters *counters);
