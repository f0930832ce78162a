/*
 * The responder answers every offer of one association with the same flight. An offer can be
 * replayed, so a path counts for nothing until its greeting has proved it.
 */
#include "stream/stream_private.h"

/* Each may hold a TLS handshake of about 50 KB for 3 s. A refused initiator tries again. */
#define UNPROVEN_MAX 2048

void admit_connection(void *context, struct tcp_connection *connection)
{
	struct streams *streams = context;

	if (streams->unproven >= UNPROVEN_MAX) {
		streams->counters[STREAM_DROP_BUSY]++;
		tcp_abort(connection);
		return;
	}

	struct path *path = path_new(streams, &tcp_peer(connection)->endpoint);

	path->unproven = true;
	streams->unproven++;
	path->mpa = mpa_accept(streams->net, connection, &path_handlers, path);
}

static enum verdict start_association(struct path *path, const struct path_offer *offer)
{
	struct association *association = association_new(path->streams, &offer->parties, false);

	if (handshake_step(association->handshake, offer->flight.data, offer->flight.left,
			   &association->flight) != HANDSHAKE_CONTINUES ||
	    association->flight.length > ANSWER_FLIGHT_MAX) {
		association_free(association);
		return VERDICT_WRONG_KEY;
	}
	association->peer_incarnation = offer->parties.initiator_incarnation;
	association->peer_lcore = offer->parties.initiator_lcore;
	path_attach(path, association);
	return VERDICT_ACCEPTED;
}

/* Attaches the path if the verdict is good. */
static enum verdict judge(struct path *path, const struct mpa_startup *request)
{
	struct streams *streams = path->streams;
	struct association *association;
	struct path_offer offer = {0};

	if (!path_offer_decode(request, &offer))
		return VERDICT_NOT_UNDERSTOOD;
	if (strcmp(offer.parties.responder, neighbours_own_name(streams->neighbours)) != 0)
		return VERDICT_WRONG_NODE;
	HASH_FIND(hh, streams->associations, &offer.parties.association_id, sizeof(association->id),
		  association);
	if (association == NULL)
		return offer.flight.left > 0 ? start_association(path, &offer) : VERDICT_FORGOTTEN;
	if (association->initiator || association->failure != NULL)
		return VERDICT_FORGOTTEN;
	path_attach(path, association);
	return VERDICT_ACCEPTED;
}

void admit_on_request(struct path *path, const struct mpa_startup *request)
{
	struct streams *streams = path->streams;
	struct path_answer answer = {.verdict = judge(path, request)};
	const struct association *association = path->association;

	if (association != NULL && !association->keyed) {
		answer.incarnation = neighbours_own_incarnation(streams->neighbours);
		answer.flight = reader_of(association->flight.data, association->flight.length);
	}

	struct mpa_startup reply = path_answer_encode(&answer);

	mpa_reply(path->mpa, &reply);
	if (association == NULL) {
		streams->counters[answer.verdict == VERDICT_WRONG_KEY ? STREAM_DROP_WRONG_KEY
								      : STREAM_DROP_OFFER]++;
		path_close(path, mpa_close);
	}
}

static bool finish_handshake(struct association *association, const struct greeting *greeting)
{
	if (handshake_step(association->handshake, greeting->flight.data, greeting->flight.left,
			   &association->flight) != HANDSHAKE_DONE) {
		association_fail(association, "did not finish the handshake");
		return false;
	}
	free(association->flight.data);
	association->flight = (struct writer){0};
	association_key(association);
	return true;
}

static bool is_proven(struct association *association, const struct greeting *greeting)
{
	if (association->failure != NULL ||
	    (!association->keyed && !finish_handshake(association, greeting)))
		return false;

	uint64_t number = greeting->path_number;
	struct secret proof = greeting_proof(&association->records.secret, greeting->path_number);

	if (!secret_equal(&proof, &greeting->proof) ||
	    range_set_covers(&association->path_numbers, number, number + 1))
		return false;
	range_set_add(&association->path_numbers, number, number + 1);
	return true;
}

void admit_on_greeting(struct path *path, const uint8_t *ulpdu, size_t length)
{
	struct association *association = path->association;
	struct greeting greeting;

	if (!greeting_decode(ulpdu, length, &greeting) || !is_proven(association, &greeting)) {
		path_drop(path, STREAM_DROP_UNPROVEN);
		return;
	}
	if (association->peer == NULL)
		peer_admit(association);
	path->unproven = false;
	path->streams->unproven--;
	path_up(path);
}
