/* The wire's own copy of a frame or train, which all who receive it share. */
#pragma once

#include "port/train.h"

struct parcel {
	struct rte_mbuf_ext_shared_info mbufs; /* one reference for each, and one for all runs */
	uint32_t runs;
	uint32_t length;
	uint16_t header_length; /* 0 in a plain frame, which is all payload */
	uint16_t segment_size;
	bool offloaded; /* its checksums were left to the device, so they need no check */
	_Alignas(uint16_t) uint8_t bytes[];
};

/* Consecutive packets of a parcel. */
struct run {
	struct parcel *parcel;
	unsigned int first;
	unsigned int count;
};

/* Each of these three makes a new parcel, and returns a run that holds it. */
struct run run_of_mbuf(const struct rte_mbuf *frame);
struct run run_of_bytes(const void *frame, size_t length);
/* One of a run's packets, as a plain frame with its checksums. */
struct run run_copy_packet(struct run run, unsigned int index);

void run_hold(struct run run);
void run_release(struct run run);

static inline struct run run_part(struct run run, unsigned int index, unsigned int count)
{
	return (struct run){.parcel = run.parcel, .first = run.first + index, .count = count};
}

/* Of its packets, each with its own headers. */
size_t run_bytes(struct run run);
/* A frame or train that refers to the parcel, or NULL if the pools are dry. */
struct rte_mbuf *run_to_mbuf(struct run run, struct pools *pools);
