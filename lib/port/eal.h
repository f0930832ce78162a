/*
 * Starts DPDK, once per process, as any user and beside any number of other instances. Hugepages
 * are used when enough are free. The caller's CPU affinity is left as it was: a thread that polls
 * pins itself, and calls rte_thread_register() to get its own caches of the pools.
 */
#pragma once

#include "base/error.h"
#include "base/log.h"

struct eal_config {
	size_t pool_bytes;	  /* the sum of all that pools_new() will be given */
	const char *const *cards; /* the PCI devices to take, each with its arguments */
	size_t card_count;
	/* The user's own. One that chooses memory, cores or devices replaces our choice of them. */
	char *const *arguments;
	size_t argument_count;
	struct log
		*log; /* takes DPDK's messages once it runs; NULL leaves them on standard error */
};

bool eal_start(const struct eal_config *config, struct error *error);
void eal_stop(void);
