/*
 * What the files of this layer share.
 *
 * Calls from above and messages from below only change a group's state and wake it. Its timer then
 * does the work at the end of the pass, and makes the callbacks.
 */
#pragma once

#include "collective/call.h"
#include "collective/collectives.h"
#include "collective/message.h"
#include "collective/pattern.h"

#define COLLECTIVE_COUNTERS(X)                                                                   \
	X(COLLECTIVE_OPERATIONS, "operations", "operations that members on this node completed") \
	X(COLLECTIVE_FAILED, "failed", "operations that ended with an error")                    \
	X(COLLECTIVE_PLANS, "plans", "times that an operation was planned")                      \
	X(COLLECTIVE_MULTICASTS, "multicasts", "broadcasts that this node sent as a cast")       \
	X(COLLECTIVE_SENT_BYTES, "sent_bytes", "bytes written to other nodes, relayed ones too") \
	X(COLLECTIVE_DROP_MALFORMED, "drop_malformed", "authentic messages that broke the protocol")

enum {
	COLLECTIVE_COUNTERS(COUNTER_ID)
};

/* For relayed data and partial sums. */
struct scratchpad {
	uint8_t *data;
	size_t size;
};

struct collectives {
	struct collectives_setup setup;
	struct loop *loop;
	uint64_t *counters;
	LIST_HEAD(, group) groups;
	LIST_HEAD(, leader) leaders;
	LIST_HEAD(, stranger) strangers;
	LIST_HEAD(, drill) drills;
	unsigned int pending; /* jobs on other threads, and casts */
	char *stopped;
	struct scratchpad spare; /* for the next round of any group, since fresh pages are slow */
};

struct operation {
	STAILQ_ENTRY(operation) link;
	struct collective_call call; /* normalized */
	collective_done_fn *done;
	void *context;
};

STAILQ_HEAD(operations, operation);

struct group_member {
	struct group *group;
	uint32_t rank;
	uint64_t deadline_ns;	    /* for the others to join */
	collective_done_fn *joined; /* NULL once it has been called */
	void *context;
	struct operations waiting;   /* the first is under way */
	struct operations completed; /* and yet to be reported */
};

enum group_state {
	GROUP_FORMING,
	GROUP_IDLE,
	GROUP_PLANNING,
	GROUP_WAITING, /* for the leader's answer to a small operation */
	GROUP_RUNNING,
	GROUP_FAILED,
};

/* A group, as one of its sites has it. */
struct group {
	LIST_ENTRY(group) link;
	struct collectives *collectives;
	struct lineup lineup;
	uint16_t site;
	uint8_t home;
	uint64_t id; /* 0 until all have joined */
	enum group_state state;
	struct group_member *members[GROUP_MEMBERS_MAX]; /* by rank; those of this site */
	uint32_t member_count;
	struct timer work;

	struct stream *tether; /* to the leader; NULL while there is none */
	struct timer redial;
	struct timer deadline;
	struct verdict hindrance; /* why the leader was last not reached */
	struct verdict verdict;
	struct verdict suspicion;
	struct timer accusal;

	uint64_t round;
	uint64_t offset; /* how much of each block earlier rounds have done */
	struct atlas *atlas;
	struct atlas *next_atlas; /* NULL, or for the rounds after this one */
	uint64_t delay_ns; /* of one hop, as the leader last told; 0 if it is too short to matter */
	struct script *script;	  /* of the round, unless it is small */
	struct channel *channels; /* by site */
	LIST_HEAD(, exit) exits;  /* that the round sends through */
	struct multicast *multicast;
};

static inline struct ranks group_ranks(const struct group *group)
{
	return lineup_ranks(&group->lineup, group->site);
}

/* The call that a member of this site is in. */
static inline const struct collective_call *group_call(const struct group *group, uint32_t rank)
{
	return &STAILQ_FIRST(&group->members[rank]->waiting)->call;
}

/* Whether its verdict applies to the round that it is at. */
static inline bool group_is_doomed(const struct group *group)
{
	return group->verdict.text != NULL && group->verdict.round <= group->round;
}

static inline void group_wake(struct group *group)
{
	timer_set_now(&group->work);
}

/* collectives.c */
/* Runs `work` on another thread, and then `done` here. */
void collectives_delegate(struct collectives *collectives, void (*work)(void *context),
			  void (*done)(void *context), void *context);
/*
 * Keeps a stream to the links that lead straight to its peer, or to `least` paths. A detour takes
 * links from other flows and wakes forwarders, so lines serve only where links lack or fail.
 */
void collectives_keep_to_links(const struct collectives *collectives, struct stream *stream,
			       unsigned int least);
/* Counts memory against the node's limit, or returns false with the reason. */
bool collectives_charge(struct collectives *collectives, uint64_t bytes, struct error *error);
void collectives_refund(struct collectives *collectives, uint64_t bytes);
/* One that has started, and not failed. */
struct group *collectives_find(const struct collectives *collectives, uint64_t id);

/* group.c */
/* Takes over the verdict. */
void group_judge(struct group *group, struct verdict verdict);
/* The same for one that this site has reached, which it tells the leader. */
void group_fail(struct group *group, struct verdict verdict);
/* For a site that this round's data no longer reaches, or comes from. */
void group_suspect(struct group *group, uint32_t site, const char *cause);
void group_free(struct group *group);

/* round.c */
/* Starts, runs and ends rounds as far as it can. */
void round_work(struct group *group);
bool round_on_chart(struct group *group, struct reader *reader);
bool round_on_go(struct group *group, struct reader *reader);
/* Lets go of the members' memory. */
void round_abandon(struct group *group);

/* tether.c */
void tether_init(struct group *group);
void tether_announce(struct group_member *member);
void tether_release(struct group *group);

/* leader.c */
/* Takes over a stream whose first message this is, unless it returns false. */
bool leader_admit(struct collectives *collectives, struct stream *stream, struct reader *reader);
void leaders_free(struct collectives *collectives);
