/* What the files of discovery share. Private to this layer; all but maps.c runs on lcore 0. */
#pragma once

#include "base/hash.h"
#include "discovery/discovery.h"
#include "discovery/edition.h"
#include "discovery/reach.h"

#define DISCOVERY_VERSION 1

/* clang-format off */
#define DISCOVERY_COUNTERS(X) \
	X(DISCOVERY_PROBES, "probes", "probes sent as manager") \
	X(DISCOVERY_REPORTS, "reports", "changes reported to the manager") \
	X(DISCOVERY_ROUTED, "routed_messages", "probes, answers and reports sent over one hop") \
	X(DISCOVERY_SPREAD, "spread_messages", "maps, differences, requests and claims sent") \
	X(DISCOVERY_SPREAD_BYTES, "spread_bytes", "the size of those") \
	X(DISCOVERY_DIFFERENCES, "differences", "versions of the map received as a difference") \
	X(DISCOVERY_WHOLE_MAPS, "whole_maps", "versions of the map received whole") \
	X(DISCOVERY_PUBLISHED, "published", "versions of the map made as manager") \
	X(DISCOVERY_TAKEOVERS, "takeovers", "bids to replace a manager that was out of reach") \
	X(DISCOVERY_DROP_NO_EXIT, "drop_no_exit", "routed messages whose next hop was gone") \
	X(DISCOVERY_DROP_MALFORMED, "drop_malformed", "messages with impossible fields")
/* clang-format on */

enum {
	DISCOVERY_COUNTERS(COUNTER_ID)
};

enum message_type {
	/* Between contacts. */
	MESSAGE_STATE,
	MESSAGE_WANT,
	MESSAGE_MAP,
	/* Along a directed route. */
	MESSAGE_PROBE,
	MESSAGE_ANSWER,
	MESSAGE_REPORT,
	MESSAGE_REQUEST,
	MESSAGE_OUTCOME,
	MESSAGE_GAUGE,
	MESSAGE_LOAD,
};

/* Who is manager. `beat` rises while it has work in hand, to show that it is alive. */
struct election {
	struct claim claim;
	uint32_t beat;
};

/* A neighbour that we keep a stream with: the far end of a cable, or our rail's leader or member.
 */
struct contact {
	struct discovery *discovery;
	UT_hash_handle by_name;
	UT_hash_handle by_incarnation; /* while it is up */
	char name[NODE_NAME_SIZE];
	uint64_t incarnation; /* 0 until it has greeted us, unless we called */
	struct stream *stream;
	struct writer partial; /* of a message that comes in pieces */
	bool called;	       /* by us */
	bool wanted;	       /* it leads one of our segments */
	bool up;
	struct election election; /* the latest that it is known to have heard of */
	struct version version;	  /* of its map */
};

/* A message along a directed route, at the node `hops.at[position]`. */
struct routed {
	enum message_type type;
	struct hops hops;
	size_t position;
	struct reader body;
};

struct discovery {
	struct discovery_setup setup;
	struct loop *loop;
	uint64_t *counters;
	uint64_t self;
	uint64_t started_ns;

	struct contact *contacts;
	struct contact *contacts_up;
	uint64_t recall_ns; /* no contact is called before then */

	struct node_record *record; /* our own */
	struct neighbour_watch watch;
	struct timer lookout_timer;
	uint64_t lookout_latest_ns;
	bool links_came;
	bool contacts_changed;
	bool has_spare_contacts;

	struct election election;
	struct timer announce_timer;
	struct timer takeover_timer;
	unsigned int takeover_doublings;

	struct edition *edition;
	uint64_t highest_number;  /* of any version that we have heard of */
	struct version useless;	  /* the newest that was found to lack this node */
	struct contact *supplier; /* has been asked for its map */

	struct manager *manager; /* NULL unless that is us */
	TAILQ_HEAD(, rediscovery) rediscoveries;
	TAILQ_HEAD(, gauge) gauges;
	TAILQ_HEAD(, reading) readings;
	uint32_t question_count; /* numbers our rediscoveries and gauges */
};

/* ---- graph.c, maps.c ---- */

struct map_node record_node(const struct node_record *record);
void map_build(struct map *map, const struct edition *edition, uint64_t self);
void map_release(struct map *map);
/* From any lcore. Takes a reference. */
void maps_post(struct maps *maps, struct edition *edition);
/* Before the lcores run. */
void maps_start(struct maps *maps, struct edition *edition);

/* ---- discovery.c ---- */

/* Returns false if the message is malformed. */
bool discovery_receive(struct contact *contact, enum message_type type, struct reader *message);

/* ---- contact.c ---- */

void contacts_start(struct discovery *discovery);
void contacts_stop(struct discovery *discovery);
/* Marks the neighbour's contact as wanted, and calls it if there is none. */
void contacts_want(struct discovery *discovery, const struct neighbour *neighbour);
void contacts_on_neighbour(struct discovery *discovery, const struct neighbour *neighbour,
			   bool present);
/* NULL unless it is up. */
struct contact *contacts_find(const struct discovery *discovery, uint64_t incarnation);
/* Closes it if it isn't the one that we called. */
void contact_greeted(struct contact *contact, uint64_t incarnation);
void contact_send(struct contact *contact, enum message_type type, const struct writer *message);
void contact_close(struct contact *contact, const char *cause);

/* ---- lookout.c ---- */

void lookout_start(struct discovery *discovery);
void lookout_stop(struct discovery *discovery);
void lookout_soon(struct discovery *discovery);
/* Our record, with the contacts that are up at this moment. */
const struct node_record *lookout_record(struct discovery *discovery);

/* ---- election.c ---- */

void election_start(struct discovery *discovery);
void election_stop(struct discovery *discovery);
bool election_beats(struct election a, struct election b);
void election_hear(struct discovery *discovery, struct election election);
void election_take_over(struct discovery *discovery);
/* Whether our map is the manager's, and has our latest record. */
bool election_is_served(const struct discovery *discovery);
/* Call when our record or map has changed: tells the manager if it needs to know. */
void election_report(struct discovery *discovery);
/* Returns false if our map shows no way there. */
bool election_send_to_manager(struct discovery *discovery, enum message_type type,
			      const struct writer *body);

/* ---- spread.c ---- */

void spread_state(struct contact *contact);
/* Tells the contacts that don't know who is manager. */
void spread_election(void *context);
/* Makes it our map, and passes it on. Takes over the reference. */
void spread_edition(struct discovery *discovery, struct edition *edition);
/* Acts on what a contact that is up has said of itself. */
void spread_consider(struct contact *contact);
/* Asks a contact for its map, if one has a newer and none has been asked. */
void spread_fetch(struct discovery *discovery);
bool spread_on_state(struct contact *contact, struct reader *message);
bool spread_on_want(struct contact *contact, struct reader *message);
bool spread_on_map(struct contact *contact, struct reader *message);

/* ---- relay.c ---- */

void relay_send(struct discovery *discovery, enum message_type type, struct hops hops,
		const struct writer *body);
/* The way back to the sender. */
struct hops relay_hops_back(const struct routed *routed);
bool relay_receive(struct contact *contact, enum message_type type, struct reader *message);

/* ---- probe.c ---- */

/* Answers a probe that is for us, or that can go no further. */
bool probe_answer(struct discovery *discovery, struct routed *probe);

/* ---- manager.c ---- */

struct manager *manager_new(struct discovery *discovery);
void manager_free(struct manager *manager);
void manager_wake(struct manager *manager);
bool manager_on_answer(struct manager *manager, struct routed *answer);
bool manager_on_report(struct manager *manager, struct routed *report);
bool manager_on_request(struct manager *manager, struct routed *request);

/* ---- rediscovery.c ---- */

bool rediscovery_on_outcome(struct discovery *discovery, struct routed *outcome);
void rediscoveries_on_map(struct discovery *discovery);

/* ---- gauge.c ---- */

bool gauge_on_question(struct discovery *discovery, struct routed *question);
bool gauge_on_load(struct discovery *discovery, struct routed *load);
void gauge_release(struct discovery *discovery);
