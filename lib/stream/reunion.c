/*
 * A node whose own link goes down gives up its associations at once. If the link is soon back, the
 * peers have noticed nothing, and would go on using what is dead. So the node dials each again
 * when it returns, and its offer tells them.
 */
#include "base/memory.h"
#include "stream/stream_private.h"

struct parting {
	UT_hash_handle hh;
	char name[NODE_NAME_SIZE];
	uint64_t incarnation;
	bool lcores[LCORES_MAX]; /* of the peer's, that had an association with this lcore */
};

static struct parting *find_parting(const struct streams *streams, const char *name)
{
	struct parting *parting;

	HASH_FIND_STR(streams->partings, name, parting);
	return parting;
}

void reunion_expect(struct association *association)
{
	struct streams *streams = association->streams;
	struct parting *parting = find_parting(streams, association_peer(association));

	if (!association->keyed || (parting == NULL && HASH_COUNT(streams->partings) == NODES_MAX))
		return;
	if (parting == NULL) {
		parting = NEW(struct parting);
		memcpy(parting->name, association_peer(association), sizeof(parting->name));
		HASH_ADD_STR(streams->partings, name, parting);
	}
	parting->incarnation = association->peer_incarnation;
	parting->lcores[association->peer_lcore % LCORES_MAX] = true;
}

void reunion_hold(struct streams *streams, const struct neighbour *neighbour)
{
	struct parting *parting = find_parting(streams, neighbour->name);

	if (parting == NULL)
		return;
	for (unsigned int lcore = 0; lcore < LCORES_MAX; lcore++)
		if (parting->lcores[lcore] && parting->incarnation == neighbour->incarnation)
			peer_association(streams, neighbour->name, lcore);
	HASH_DEL(streams->partings, parting);
	free(parting);
}

void reunions_release(struct streams *streams)
{
	struct parting *parting = streams->partings;

	HASH_CLEAR(hh, streams->partings);
	for (struct parting *next; parting != NULL; parting = next) {
		next = parting->hh.next;
		free(parting);
	}
}
