/*
 * Copies one lcore's packets into batches, and posts them to another thread. When that one is
 * behind, packets are counted and left out: the lcore never waits, and holds no mbuf back.
 */
#pragma once

#include <pcap/pcap.h>
#include <stdatomic.h>

#include "net/hook.h"

/* Whole capture_records. */
struct record_batch {
	struct task task;
	struct recorder *recorder;
	size_t count;
	size_t length;
	uint8_t data[];
};

/* Shared by the recorders of one capture, and constant. */
struct recorder_config {
	struct bpf_program filter;
	bool ports[PORTS_MAX];
	uint32_t snap_length;
	struct executor *reader;
	/* Runs on the reader. The batch is freed afterwards. */
	void (*read)(void *context, const struct record_batch *batch);
	void *context;
};

struct recorder {
	struct tap tap;
	const struct recorder_config *config;
	struct loop *loop;
	struct timer timer;
	struct record_batch *batch;
	atomic_uint posted; /* batches that the reader has yet to see */
	uint64_t dropped;
};

/* Both on the net's lcore. The recorder must outlive the tasks that it has posted. */
void recorder_start(struct recorder *recorder, const struct recorder_config *config,
		    struct net *net);
void recorder_stop(struct recorder *recorder);
