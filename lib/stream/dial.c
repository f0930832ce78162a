/*
 * The initiator opens a path on every link at once, each with the same ClientHello. The first Reply
 * gives it keys, so no rail is special.
 */
#include <stdio.h>

#include "base/memory.h"
#include "stream/stream_private.h"

static const char *const refusals[VERDICT_COUNT] = {
	[VERDICT_NOT_UNDERSTOOD] = "speaks another version of the stream protocol",
	[VERDICT_WRONG_NODE] = "is no longer at its address",
	[VERDICT_WRONG_KEY] = "has another cluster key",
	[VERDICT_FORGOTTEN] = "has restarted, or has given this node up",
};

static void dial_link(struct association *association, const struct neighbour_link *link)
{
	struct streams *streams = association->streams;
	const struct tcp_address address = {
		.endpoint = link->endpoint,
		.tcp_port = streams->tcp_port + association->peer_lcore,
		.in_udp = !link->speaks_tcp,
		.mtu = link->mtu,
	};
	struct path_offer offer = {.parties = association->parties};

	if (!association->keyed)
		offer.flight = reader_of(association->flight.data, association->flight.length);

	struct mpa_startup request = path_offer_encode(&offer);
	struct path *path = path_new(streams, &link->endpoint);

	path->mpa =
		mpa_connect(streams->net, streams->tcp, &address, &request, &path_handlers, path);
	path_attach(path, association);
}

/* How many of the link's two ports no path uses. */
static unsigned int unused_ends(const struct association *association,
				const struct neighbour_link *link)
{
	const struct path *path;
	bool ours = true;
	bool theirs = true;

	TAILQ_FOREACH(path, &association->paths, link) {
		ours &= path->endpoint.port != link->endpoint.port;
		theirs &= path->endpoint.address != link->endpoint.address;
	}
	return ours + theirs;
}

/* With several ports on one switch, pairs that share no port come first, and suffice. */
void dial_missing_paths(struct association *association)
{
	const struct neighbour *neighbour =
		neighbours_find(association->streams->neighbours, association_peer(association));

	if (!association->initiator || association->failure != NULL || neighbour == NULL)
		return;
	for (unsigned int wanted = 2; wanted > 0; wanted--)
		for (size_t i = 0; i < neighbour->link_count; i++)
			if (unused_ends(association, &neighbour->links[i]) == wanted)
				dial_link(association, &neighbour->links[i]);
}

struct association *dial_association(struct streams *streams, const char *name, unsigned int lcore)
{
	struct parties parties = {
		.association_id = random_u64(&streams->loop->random),
		.initiator_incarnation = neighbours_own_incarnation(streams->neighbours),
		.initiator_lcore = net_lcore(streams->net),
		.serial = streams->associations_opened++,
	};

	parties.oldest = peer_oldest_serial(streams, name, lcore, parties.serial);
	snprintf(parties.initiator, NODE_NAME_SIZE, "%s", neighbours_own_name(streams->neighbours));
	snprintf(parties.responder, NODE_NAME_SIZE, "%s", name);

	struct association *association = association_new(streams, &parties, true);

	association->peer_lcore = lcore;
	peer_enlist(association);
	handshake_step(association->handshake, NULL, 0, &association->flight);
	dial_missing_paths(association);
	return association;
}

static bool finish_handshake(struct association *association, const struct path_answer *answer)
{
	struct writer finished = {0};

	if (handshake_step(association->handshake, answer->flight.data, answer->flight.left,
			   &finished) != HANDSHAKE_DONE) {
		free(finished.data);
		return false;
	}
	free(association->flight.data);
	association->flight = finished;
	association->peer_incarnation = answer->incarnation;
	association_key(association);
	return true;
}

static bool send_greeting(struct path *path)
{
	struct association *association = path->association;
	uint32_t number = association->next_path_number++;
	const struct greeting greeting = {
		.path_number = number,
		.proof = greeting_proof(&association->records.secret, number),
		.flight = reader_of(association->flight.data, association->flight.length),
	};
	struct writer ulpdu = {0};
	struct mpa_train train;
	size_t room;

	greeting_encode(&greeting, &ulpdu);

	bool started = mpa_train_start(&train, path->mpa, ulpdu.length);

	if (started) {
		memcpy(mpa_train_next(&train, ulpdu.length, &room), ulpdu.data, ulpdu.length);
		mpa_train_add(&train, ulpdu.length);
		path_send(path, train.mbuf);
	}
	free(ulpdu.data);
	return started;
}

static void on_refusal(struct path *path, enum verdict verdict)
{
	struct association *association = path->association;

	path_drop(path, verdict == VERDICT_WRONG_KEY ? STREAM_DROP_WRONG_KEY : STREAM_DROP_OFFER);
	if (verdict == VERDICT_FORGOTTEN || TAILQ_EMPTY(&association->paths))
		association_fail(association, refusals[verdict]);
}

void dial_on_reply(struct path *path, const struct mpa_startup *reply)
{
	struct association *association = path->association;
	struct path_answer answer;

	if (!path_answer_decode(reply, &answer)) {
		on_refusal(path, VERDICT_NOT_UNDERSTOOD);
	} else if (answer.verdict != VERDICT_ACCEPTED) {
		on_refusal(path, answer.verdict);
	} else if (!association->keyed && !finish_handshake(association, &answer)) {
		path_drop(path, STREAM_DROP_WRONG_KEY);
		association_fail(association, "did not prove that it has the cluster key");
	} else if (!send_greeting(path)) {
		path_drop(path, STREAM_NO_BUFFER);
	} else {
		path_up(path);
	}
}
