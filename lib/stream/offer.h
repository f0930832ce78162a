/* How a path starts: the extension's MPA private data, and the initiator's first FPDU. No I/O. */
#pragma once

#include "base/limits.h"
#include "iwarp/mpa_startup.h"
#include "seal/secret.h"

#define STREAM_VERSION 1
#define ANSWER_FLIGHT_MAX (MPA_PRIVATE_MAX - 14) /* after its fixed fields */

/* Who an association is between. Its keys depend on all of it. */
struct parties {
	uint64_t association_id;
	uint64_t initiator_incarnation;
	uint8_t initiator_lcore;
	uint32_t serial; /* counts the associations that this lcore has opened, and wraps */
	uint32_t oldest; /* of those with the responder's lcore that it has not given up */
	char initiator[NODE_NAME_SIZE];
	char responder[NODE_NAME_SIZE];
};

/* In the MPA Request. */
struct path_offer {
	struct parties parties;
	struct reader flight; /* the ClientHello, or nothing once the initiator has keys */
};

enum verdict {
	VERDICT_ACCEPTED,
	VERDICT_NOT_UNDERSTOOD,
	VERDICT_WRONG_NODE,
	VERDICT_WRONG_KEY,
	VERDICT_FORGOTTEN,
	VERDICT_COUNT,
};

/* In the MPA Reply. */
struct path_answer {
	enum verdict verdict;
	uint64_t incarnation;
	struct reader flight; /* the responder's, or nothing once it has keys */
};

/* Proves that the initiator of this path has the association's keys. */
struct greeting {
	uint32_t path_number; /* each counts once */
	struct secret proof;
	struct reader flight; /* the initiator's Finished */
};

/* A decoded flight points into what was decoded. */
struct mpa_startup path_offer_encode(const struct path_offer *offer);
bool path_offer_decode(const struct mpa_startup *request, struct path_offer *offer);
struct mpa_startup path_answer_encode(const struct path_answer *answer);
bool path_answer_decode(const struct mpa_startup *reply, struct path_answer *answer);
void greeting_encode(const struct greeting *greeting, struct writer *ulpdu);
bool greeting_decode(const uint8_t *ulpdu, size_t length, struct greeting *greeting);

/* The association's secret, from what its handshake exported. */
struct secret parties_bind(const struct parties *parties, uint64_t responder_incarnation,
			   const struct secret *exported);
struct secret greeting_proof(const struct secret *secret, uint32_t path_number);
