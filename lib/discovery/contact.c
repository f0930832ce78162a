/*
 * A node calls the leader of each of its segments. The leader returns the greeting only when its
 * own hellos have found the caller, so a contact that is up at the caller is up at both ends.
 */
#include "base/memory.h"
#include "discovery/state.h"

#define MORE_PIECES 0x80 /* in a message's first byte, beside its type */
#define PIECE_MAX ((size_t)STREAM_MESSAGE_MAX / 4)
/* NODES_MAX records, each with every port on a cable, take 26 MB. */
#define MESSAGE_MAX ((size_t)32 << 20)
#define RECALL_NS (20 * MILLISECOND_NS)

static struct contact *find_by_name(const struct discovery *discovery, const char *name)
{
	struct contact *contact;

	HASH_FIND(by_name, discovery->contacts, name, strlen(name), contact);
	return contact;
}

struct contact *contacts_find(const struct discovery *discovery, uint64_t incarnation)
{
	struct contact *contact;

	HASH_FIND(by_incarnation, discovery->contacts_up, &incarnation, sizeof(incarnation),
		  contact);
	return contact;
}

static void contact_free(struct contact *contact)
{
	struct discovery *discovery = contact->discovery;

	if (contact->up)
		HASH_DELETE(by_incarnation, discovery->contacts_up, contact);
	HASH_DELETE(by_name, discovery->contacts, contact);
	free(contact->partial.data);
	free(contact);
}

static void forget(struct contact *contact)
{
	struct discovery *discovery = contact->discovery;
	bool was_supplier = discovery->supplier == contact;

	discovery->contacts_changed |= contact->up;
	contact_free(contact);
	lookout_soon(discovery);
	if (was_supplier) {
		discovery->supplier = NULL;
		spread_fetch(discovery);
	}
}

static void on_closed(void *context, const char *cause UNUSED)
{
	struct contact *contact = context;

	contact->discovery->recall_ns = loop_now_ns(contact->discovery->loop) + RECALL_NS;
	forget(contact);
}

void contact_close(struct contact *contact, const char *cause)
{
	stream_abort(contact->stream, cause);
	forget(contact);
}

static void hang_up(struct contact *contact, const char *cause)
{
	stream_abort(contact->stream, cause);
	on_closed(contact, cause);
}

static bool take_piece(struct contact *contact, struct reader piece)
{
	uint8_t first = read_u8(&piece);

	if (piece.failed || contact->partial.length + piece.left > MESSAGE_MAX)
		return false;
	if (!(first & MORE_PIECES) && contact->partial.length == 0)
		return discovery_receive(contact, first, &piece);
	write_bytes(&contact->partial, piece.data, piece.left);
	if (first & MORE_PIECES)
		return true;

	struct writer whole = contact->partial;
	struct reader message = reader_of(whole.data, whole.length);

	contact->partial = (struct writer){0};

	bool understood = discovery_receive(contact, first, &message);

	free(whole.data);
	return understood;
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	struct contact *contact = context;

	if (take_piece(contact, reader_of(data, length)))
		return;
	contact->discovery->counters[DISCOVERY_DROP_MALFORMED]++;
	hang_up(contact, "did not understand a message of discovery");
}

static const struct stream_handlers handlers = {.message = on_message, .closed = on_closed};

void contact_send(struct contact *contact, enum message_type type, const struct writer *message)
{
	uint8_t first = type | MORE_PIECES;
	struct iovec parts[] = {{&first, 1}, {message->data, PIECE_MAX}};
	size_t left = message->length;

	for (; left > PIECE_MAX; left -= PIECE_MAX) {
		stream_send(contact->stream, parts, 2);
		parts[1].iov_base = (uint8_t *)parts[1].iov_base + PIECE_MAX;
	}
	first = type;
	parts[1].iov_len = left;
	stream_send(contact->stream, parts, left > 0 ? 2 : 1);
}

static struct contact *contact_new(struct discovery *discovery, const char *name)
{
	struct contact *contact = NEW(struct contact);

	contact->discovery = discovery;
	snprintf(contact->name, sizeof(contact->name), "%s", name);
	HASH_ADD(by_name, discovery->contacts, name, strlen(name), contact);
	return contact;
}

static void come_up_if_adjacent(struct contact *contact)
{
	struct discovery *discovery = contact->discovery;
	const struct neighbour *neighbour =
		neighbours_find(discovery->setup.neighbours, contact->name);

	if (contact->up || neighbour == NULL || neighbour->incarnation != contact->incarnation ||
	    contacts_find(discovery, contact->incarnation) != NULL)
		return;
	contact->up = true;
	HASH_ADD(by_incarnation, discovery->contacts_up, incarnation, sizeof(uint64_t), contact);
	discovery->contacts_changed = true;
	lookout_soon(discovery);
	spread_state(contact);
}

void contact_greeted(struct contact *contact, uint64_t incarnation)
{
	if (contact->incarnation != 0 && contact->incarnation != incarnation) {
		hang_up(contact, "had called this node before it restarted");
		return;
	}
	contact->incarnation = incarnation;
	come_up_if_adjacent(contact);
	spread_consider(contact);
}

void contacts_on_neighbour(struct discovery *discovery, const struct neighbour *neighbour,
			   bool present)
{
	struct contact *contact = find_by_name(discovery, neighbour->name);

	if (contact != NULL && !present) {
		contact_close(contact, "has lost its last link to this node");
	} else if (contact != NULL && !contact->called && !contact->up) {
		come_up_if_adjacent(contact);
		spread_consider(contact);
	}
}

void contacts_want(struct discovery *discovery, const struct neighbour *neighbour)
{
	struct contact *contact = find_by_name(discovery, neighbour->name);

	if (contact == NULL && loop_now_ns(discovery->loop) < discovery->recall_ns) {
		timer_set_by(&discovery->lookout_timer, discovery->recall_ns);
		return;
	}
	if (contact == NULL) {
		contact = contact_new(discovery, neighbour->name);
		contact->called = true;
		contact->incarnation = neighbour->incarnation;
		contact->stream = stream_open(discovery->setup.streams, neighbour->name,
					      SERVICE_DISCOVERY, 0, &handlers, contact);
		stream_set_priority(contact->stream, STREAM_URGENT);
		spread_state(contact);
	}
	contact->wanted = true;
}

static void accept_call(void *context, struct stream *stream)
{
	struct discovery *discovery = context;
	struct contact *contact = find_by_name(discovery, stream_peer(stream));

	if (contact != NULL)
		contact_close(contact, "has been called again");
	contact = contact_new(discovery, stream_peer(stream));
	contact->stream = stream;
	stream_adopt(stream, &handlers, contact);
	stream_set_priority(stream, STREAM_URGENT);
}

void contacts_start(struct discovery *discovery)
{
	streams_serve(discovery->setup.streams, SERVICE_DISCOVERY, accept_call, discovery);
}

void contacts_stop(struct discovery *discovery)
{
	struct contact *contact, *next;

	streams_serve(discovery->setup.streams, SERVICE_DISCOVERY, NULL, NULL);
	HASH_ITER(by_name, discovery->contacts, contact, next) {
		stream_abort(contact->stream, "is shutting down");
		contact_free(contact);
	}
}
