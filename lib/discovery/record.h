/*
 * What a node says about itself. A map is nothing but records, which stay in their wire format so
 * that it costs each node about a hundred bytes for every other.
 */
#pragma once

#include <assert.h>

#include <rte_byteorder.h>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/macros.h"
#include "pipeline/stages.h"

#define RECORD_HAS_INBOX 0x01

/* Followed by its ends in order of port, its contacts in rising order, and its name. */
struct node_record {
	rte_be64_t incarnation;
	rte_be32_t sequence;
	uint8_t flags;
	struct stage_map stages;
	uint8_t end_count;
	uint8_t name_length;
	rte_be16_t contact_count;
} PACKED;
static_assert(sizeof(struct node_record) == 33, "wire format");

/* A port that leads somewhere. The least port of the least incarnation on a segment leads it. */
struct record_end {
	uint8_t port;
	uint8_t leader_port;
	rte_be16_t mtu;
	rte_be32_t rate_kbps;
	rte_be64_t leader;
} PACKED;
static_assert(sizeof(struct record_end) == 16, "wire format");

/* Records in rising order of incarnation. The set doesn't own them. */
struct record_set {
	const struct node_record **at;
	size_t count;
	size_t capacity;
};

struct record_name {
	char text[NODE_NAME_SIZE];
};

static inline uint64_t record_incarnation(const struct node_record *record)
{
	return rte_be_to_cpu_64(record->incarnation);
}

static inline uint32_t record_sequence(const struct node_record *record)
{
	return rte_be_to_cpu_32(record->sequence);
}

static inline const struct record_end *record_ends(const struct node_record *record)
{
	return (const void *)(record + 1);
}

static inline size_t record_contact_count(const struct node_record *record)
{
	return rte_be_to_cpu_16(record->contact_count);
}

static inline size_t record_size(const struct node_record *record)
{
	return sizeof(*record) + record->end_count * sizeof(struct record_end) +
	       record_contact_count(record) * sizeof(uint64_t) + record->name_length;
}

uint64_t record_contact(const struct node_record *record, size_t index);
bool record_lists(const struct node_record *record, uint64_t contact);
/* NULL if that port leads nowhere. */
const struct record_end *record_find_end(const struct node_record *record, unsigned int port);
struct record_name record_name(const struct node_record *record);
/* Points into the message. NULL, and the reader has failed, unless it is well formed. */
const struct node_record *record_read(struct reader *reader);

/* Where that node's record is, or belongs. */
size_t record_set_place(const struct record_set *set, uint64_t incarnation);
const struct node_record *record_set_find(const struct record_set *set, uint64_t incarnation);
/* Adds a record, or puts it in the place of that node's. */
void record_set_put(struct record_set *set, const struct node_record *record);
