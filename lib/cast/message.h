/*
 * What a parent and a child say on the stream between them. doc/cast.md has the layouts. A decoder
 * starts after the type, and returns false for a message that is malformed.
 */
#pragma once

#include "base/bytes.h"
#include "cast/cast.h"
#include "flow/range_set.h"

#define CAST_VERSION 1
#define LANES_MAX 16
#define BLOCK_MIN_SIZE 256
#define BLOCK_MAX_SIZE 16384
/* 5 TB on a routed lane at an MTU of 1500. It leaves a lane's 32-bit sequence room for probes. */
#define BLOCKS_MAX UINT64_C(3520000000)
#define RUNS_MAX 128 /* in one message of blocks */

enum message_type {
	MESSAGE_OFFER = 1, /* down the tree */
	MESSAGE_MARK,
	MESSAGE_BLOCKS,
	MESSAGE_END,
	MESSAGE_REPORT, /* up the tree */
	MESSAGE_NOTICE,
};

/* What stays the same throughout a cast. */
struct terms {
	uint64_t id;
	struct secret secret;
	uint64_t length;
	uint16_t block_size;
	uint8_t lane_count;
	uint8_t service; /* enum cast_service */
	char sender[NODE_NAME_SIZE];
	uint16_t description_length;
	uint8_t *description;
};

/* A member's place in the tree. */
struct cast_seat {
	uint16_t member; /* its index in the sender's list */
	bool poor;	 /* nobody waits for it until it reports */
	char name[NODE_NAME_SIZE];
};

/* A subtree. The sender starts a new generation whenever the tree must change. */
struct shape {
	uint32_t generation;
	bool relay; /* every block flows down the tree */
	uint8_t fanout;
	uint8_t parent_home; /* names the parent's lcore */
	size_t count;
	struct cast_seat *seats; /* in preorder */
};

/* The sender's view of the cast, passed to every member. */
struct mark {
	uint64_t settled; /* the lanes will bring no block before this */
	uint16_t live_lanes;
	uint16_t pacers;
	uint64_t lag_sum_ns;
	bool may_excuse;
};

/* How far the members of a subtree have come, counting only those who set the pace. */
struct feedback {
	uint32_t serial;   /* of the child's reports and acknowledgements, from 1 */
	uint64_t complete; /* the child itself lacks no block before this */
	uint16_t pacers;
	uint64_t lag_sum_ns;
	uint64_t written;
	uint16_t deaf_lanes;
	bool held_by_sink;
	struct lane_feedback {
		uint32_t poll; /* the least that all have acknowledged; 0 for none */
		uint32_t lost; /* the most packets that any has missed */
	} lanes[LANES_MAX];
};

enum notice_kind {
	NOTICE_DELIVERED,
	NOTICE_FAILED,
	NOTICE_LOST,
	NOTICE_UNREACHED, /* its parent never heard from it */
	NOTICE_POOR,	  /* it should be a leaf */
	NOTICE_FIT,
	NOTICE_KINDS,
};

/* The same news of several members, for the sender. */
struct notice {
	enum notice_kind kind;
	const uint8_t *text;
	size_t text_length;
	struct range_set members;
};

/* The sender's home for the cast: it picks the lcore at every member. */
static inline uint8_t terms_home(const struct terms *terms)
{
	return (uint8_t)terms->id;
}

void offer_encode(struct writer *writer, const struct terms *terms, const struct shape *shape);
/* Allocates the description and the seats, even if it fails. */
bool offer_decode(struct reader *reader, struct terms *terms, struct shape *shape);

void mark_encode(struct writer *writer, const struct mark *mark);
bool mark_decode(struct reader *reader, struct mark *mark);

void feedback_encode(struct writer *writer, const struct terms *terms,
		     const struct feedback *feedback);
void feedback_decode(struct reader *reader, const struct terms *terms, struct feedback *feedback);

/* The child has or has asked for every block before `asked`. */
void report_encode(struct writer *writer, const struct terms *terms,
		   const struct feedback *feedback, uint64_t asked, const struct range_set *asks);
/* Adds to `asks`. */
bool report_decode(struct reader *reader, const struct terms *terms, struct feedback *feedback,
		   uint64_t *asked, struct range_set *asks);

/* The bytes of the runs follow this header. */
void blocks_encode(struct writer *writer, const struct range *runs, size_t count);
bool blocks_decode(struct reader *reader, const struct terms *terms, struct range runs[RUNS_MAX],
		   size_t *count);

void notice_encode(struct writer *writer, const struct notice *notice);
/* The text points into the message. Release the members, even if it fails. */
bool notice_decode(struct reader *reader, struct notice *notice);

/* Sends and frees what has been written. */
void message_send(struct stream *stream, struct writer *writer);
