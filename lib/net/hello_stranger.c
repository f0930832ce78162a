/* Remembers the nodes that are heard but cannot be neighbours, so that users can be told. */
#include "base/memory.h"
#include "net/hello_internal.h"

/* One that is alone on its rail speaks twice a second; on a large one, as rarely as we do. */
#define STRANGER_MEMORY_NS (5 * SECOND_NS)

static void report(struct hellos *hellos, const struct stranger *stranger)
{
	struct log *log = hellos->loop->log;
	const char *port = net_port(hellos->net, stranger->endpoint.port)->name;
	struct address_text address = address_text(stranger->endpoint.address);

	switch (stranger->kind) {
	case STRANGER_OTHER_KEY:
		log_event(log, LOG_LEVEL_WARNING, "port %s: the node at %s has another key", port,
			  address.text);
		break;
	case STRANGER_OTHER_VERSION:
		log_event(log, LOG_LEVEL_WARNING,
			  "port %s: the node at %s speaks version %u of the protocol, and this one "
			  "%u",
			  port, address.text, stranger->version, DATAGRAM_VERSION);
		break;
	case STRANGER_DUPLICATE_NAME:
		log_event(log, LOG_LEVEL_WARNING,
			  "port %s: the node at %s has the duplicate name \"%s\"; give it another "
			  "with --name",
			  port, address.text, stranger->name);
		break;
	}
}

static bool is_recent(const struct hellos *hellos, const struct stranger *stranger)
{
	return loop_now_ns(hellos->loop) - stranger->heard_ns <
	       beacon_silence_ns(&hellos->beacons[stranger->endpoint.port]) + STRANGER_MEMORY_NS;
}

static struct stranger *find(const struct hellos *hellos, const struct endpoint *endpoint)
{
	for (size_t i = 0; i < hellos->stranger_count; i++)
		if (endpoint_equal(&hellos->strangers[i].endpoint, endpoint))
			return &hellos->strangers[i];
	return NULL;
}

/* Recent ones are never displaced, which also bounds what forged hellos can put in the log. */
static struct stranger *vacancy(struct hellos *hellos)
{
	if (hellos->stranger_count < HELLO_STRANGERS_MAX) {
		RESERVE(hellos->strangers, hellos->stranger_capacity, hellos->stranger_count + 1);
		return &hellos->strangers[hellos->stranger_count++];
	}
	for (size_t i = 0; i < hellos->stranger_count; i++)
		if (!is_recent(hellos, &hellos->strangers[i]))
			return &hellos->strangers[i];
	return NULL;
}

void strangers_note(struct hellos *hellos, struct stranger stranger)
{
	struct stranger *slot = find(hellos, &stranger.endpoint);
	bool is_news = slot == NULL || !is_recent(hellos, slot);

	if (slot == NULL)
		slot = vacancy(hellos);
	if (slot == NULL)
		return;
	*slot = stranger;
	slot->heard_ns = loop_now_ns(hellos->loop);
	if (is_news)
		report(hellos, slot);
}

size_t hellos_strangers(const struct hellos *hellos, struct stranger strangers[HELLO_STRANGERS_MAX])
{
	size_t count = 0;

	for (size_t i = 0; i < hellos->stranger_count; i++) {
		const struct stranger *stranger = &hellos->strangers[i];

		if (is_recent(hellos, stranger) &&
		    !links_lead_to_neighbour(hellos, &stranger->endpoint))
			strangers[count++] = *stranger;
	}
	return count;
}
