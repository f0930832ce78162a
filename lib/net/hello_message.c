/* The wire format of a hello, and its sealing. */
#include <rte_ip.h>
#include <rte_udp.h>

#include "base/memory.h"
#include "base/text.h"
#include "net/hello_internal.h"

#define KEY_LABEL "hello"
#define EPOCH_LABEL "hello epoch"
#define CHALLENGE_LIFE_NS (3 * SECOND_NS)

/* In the clear, and authenticated. */
struct hello_header {
	struct datagram_header datagram;
	uint8_t key_epoch;
	uint8_t salt[AEAD_SALT_SIZE]; /* its first 8 bytes are the incarnation */
	rte_be64_t sequence;	      /* the nonce */
} PACKED;
static_assert(sizeof(struct hello_header) == 28, "wire format");

/* Sealed, with the introductions and the padding that follow it. */
struct hello_body {
	uint8_t flags;
	struct stage_map stages;
	uint8_t port;
	rte_be16_t mtu;
	struct hello_address sender;
	rte_be16_t introduction_count;
	rte_be64_t answer_incarnation;
	rte_be64_t answer_sequence;
	char name[NODE_NAME_SIZE]; /* always whole, so that its length stays hidden */
} PACKED;
static_assert(sizeof(struct hello_body) == 108, "wire format");

#define PACKET_HEADERS (sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_udp_hdr))
#define SEAL_OVERHEAD (sizeof(struct hello_header) + AEAD_TAG_SIZE)

static uint64_t incarnation_of(const uint8_t *salt)
{
	rte_be64_t first;

	memcpy(&first, salt, sizeof(first));
	return rte_be_to_cpu_64(first);
}

static void free_keys(struct hellos *hellos)
{
	aead_free(hellos->sealer);
	for (size_t i = 0; i < ARRAY_SIZE(hellos->openers); i++)
		aead_free(hellos->openers[i]);
}

/* Nodes count no keys together, so a key's epoch comes from the key. Two may share one. */
static uint8_t epoch_of(const struct secret *key)
{
	return secret_derive(key, EPOCH_LABEL, "", 0).bytes[0];
}

/* The sequence goes on rising, so a key that comes back repeats no nonce. */
void hellos_set_keys(struct hellos *hellos, const struct keyring *keys)
{
	free_keys(hellos);
	hellos->sealer = aead_new(&keys->first, KEY_LABEL, 0);
	hellos->openers[0] = aead_new(&keys->first, KEY_LABEL, 0);
	hellos->openers[1] = keys->has_second ? aead_new(&keys->second, KEY_LABEL, 0) : NULL;
	hellos->epochs[0] = epoch_of(&keys->first);
	hellos->epochs[1] = keys->has_second ? epoch_of(&keys->second) : 0;
	aead_salt(hellos->sealer, hellos->salt);
}

void hello_keys_init(struct hellos *hellos, const struct secret *cluster_key)
{
	random_fill(&hellos->loop->random, hellos->salt, sizeof(hellos->salt));
	hellos->incarnation = incarnation_of(hellos->salt);
	hellos->start_ns = loop_now_ns(hellos->loop);

	struct keyring keys = {.first = *cluster_key};

	hellos_set_keys(hellos, &keys);
	keyring_wipe(&keys);
}

void hello_keys_release(struct hellos *hellos)
{
	free_keys(hellos);
	free(hellos->opened);
}

static uint64_t age_ns(const struct hellos *hellos)
{
	return loop_now_ns(hellos->loop) - hellos->start_ns;
}

/* A sequence number is the node's age, or as little more as keeps it rising, so it dates itself. */
static uint64_t next_sequence(struct hellos *hellos)
{
	hellos->sequence = MAX(hellos->sequence + 1, age_ns(hellos));
	return hellos->sequence;
}

uint64_t hello_age_ns(const struct hellos *hellos, uint64_t sequence)
{
	return age_ns(hellos) - MIN(sequence, age_ns(hellos));
}

bool hello_answers(const struct hellos *hellos, const struct hello *hello, uint64_t stale_sequence)
{
	return hello->answer.incarnation == hellos->incarnation &&
	       hello->answer.sequence > stale_sequence &&
	       hello_age_ns(hellos, hello->answer.sequence) < CHALLENGE_LIFE_NS;
}

static void write_body(const struct hellos *hellos, unsigned int index, const struct hello *hello,
		       struct hello_body *body)
{
	const struct port *port = net_port(hellos->net, index);
	const char *name = neighbours_own_name(hellos->tables[0]);

	*body = (struct hello_body){
		.flags = hello->flags | (hellos->has_inbox ? HELLO_HAS_INBOX : 0) |
			 (port->capabilities & PORT_HOSTED ? 0 : HELLO_SPEAKS_TCP),
		.stages = *net_stages(hellos->net),
		.port = index,
		.mtu = rte_cpu_to_be_16(port->mtu),
		.sender = {net_address(hellos->net, index), rte_cpu_to_be_16(port->udp_port)},
		.introduction_count = rte_cpu_to_be_16(hello->introduction_count),
		.answer_incarnation = rte_cpu_to_be_64(hello->answer.incarnation),
		.answer_sequence = rte_cpu_to_be_64(hello->answer.sequence),
	};
	memcpy(body->name, name, strlen(name));
	if (hello->introduction_count > 0)
		memcpy(body + 1, hello->introductions,
		       hello->introduction_count * sizeof(*hello->introductions));
}

void hello_send(struct hellos *hellos, const struct endpoint *to, const struct hello *hello)
{
	size_t used = sizeof(struct hello_body) +
		      hello->introduction_count * sizeof(*hello->introductions);
	size_t length = MAX(PACKET_HEADERS + SEAL_OVERHEAD + used, hello->size) - PACKET_HEADERS;
	struct pools *pools = net_pools(hellos->net);
	struct rte_mbuf *mbuf =
		length <= POOL_SMALL_ROOM ? pool_take_urgent(pools) : pool_take(pools, length);

	if (mbuf == NULL) {
		hellos->counters[HELLO_DROP_NO_BUFFER]++;
		return;
	}

	struct hello_header *header = (void *)rte_pktmbuf_append(mbuf, length);
	uint8_t *body = (uint8_t *)(header + 1);
	uint64_t sequence = next_sequence(hellos);

	*header = (struct hello_header){
		.datagram = {.version = DATAGRAM_VERSION, .kind = DATAGRAM_HELLO},
		.key_epoch = hellos->epochs[0],
		.sequence = rte_cpu_to_be_64(sequence),
	};
	memcpy(header->salt, hellos->salt, sizeof(header->salt));
	write_body(hellos, to->port, hello, (struct hello_body *)body);
	memset(body + used, 0, length - SEAL_OVERHEAD - used);
	aead_seal(hellos->sealer, sequence, header, sizeof(*header), body, length - SEAL_OVERHEAD,
		  body);
	hellos->counters[HELLO_SENT]++;
	net_send_udp(hellos->net, to, mbuf, length);
}

static bool refuse(struct hellos *hellos, unsigned int counter)
{
	hellos->counters[counter]++;
	return false;
}

static bool refuse_stranger(struct hellos *hellos, const struct datagram *datagram,
			    enum stranger_kind kind)
{
	const struct datagram_header *header = (const void *)datagram->data;

	strangers_note(hellos, (struct stranger){.kind = kind,
						 .endpoint = datagram->from,
						 .version = header->version});
	return refuse(hellos,
		      kind == STRANGER_OTHER_KEY ? HELLO_DROP_OTHER_KEY : HELLO_DROP_VERSION);
}

static bool is_well_formed(const struct hello *hello, size_t body_length)
{
	struct error error;

	return hello->id.incarnation != 0 && hello->far_port < PORTS_MAX &&
	       stage_map_is_sound(&hello->stages) && hello->mtu >= RTE_ETHER_MIN_MTU &&
	       sizeof(struct hello_body) +
			       hello->introduction_count * sizeof(*hello->introductions) <=
		       body_length &&
	       hello->name[NODE_NAME_SIZE - 1] == '\0' && text_check_node_name(hello->name, &error);
}

static bool decode(struct hellos *hellos, const struct datagram *datagram, struct hello *hello)
{
	const struct hello_header *header = (const void *)datagram->data;
	const struct hello_body *body = (const void *)hellos->opened;

	*hello = (struct hello){
		.flags = body->flags,
		.answer = {rte_be_to_cpu_64(body->answer_incarnation),
			   rte_be_to_cpu_64(body->answer_sequence)},
		.introductions = (const void *)(body + 1),
		.introduction_count = rte_be_to_cpu_16(body->introduction_count),
		.size = PACKET_HEADERS + datagram->length,
		.id = {incarnation_of(header->salt), rte_be_to_cpu_64(header->sequence)},
		.name = body->name,
		.far_port = body->port,
		.stages = body->stages,
		.mtu = rte_be_to_cpu_16(body->mtu),
	};
	if (!is_well_formed(hello, datagram->length - SEAL_OVERHEAD))
		return refuse(hellos, HELLO_DROP_MALFORMED);
	if (hello->id.incarnation == hellos->incarnation && body->port == datagram->from.port)
		return refuse(hellos, HELLO_DROP_OWN);
	if (body->sender.address != datagram->from.address)
		return refuse(hellos, HELLO_DROP_ADDRESS);
	hello->from = datagram->from;
	hello->from.udp_port = rte_be_to_cpu_16(body->sender.udp_port);
	hellos->counters[HELLO_RECEIVED]++;
	return true;
}

bool hello_open(struct hellos *hellos, const struct datagram *datagram, struct hello *hello)
{
	const struct hello_header *header = (const void *)datagram->data;

	if (header->datagram.version != DATAGRAM_VERSION)
		return refuse_stranger(hellos, datagram, STRANGER_OTHER_VERSION);
	if (datagram->length < SEAL_OVERHEAD + sizeof(struct hello_body))
		return refuse(hellos, HELLO_DROP_MALFORMED);

	size_t length = datagram->length - SEAL_OVERHEAD;

	RESERVE(hellos->opened, hellos->opened_size, length);
	for (size_t i = 0; i < ARRAY_SIZE(hellos->openers) && hellos->openers[i] != NULL; i++) {
		if (hellos->epochs[i] != header->key_epoch)
			continue;
		aead_salt(hellos->openers[i], header->salt);
		if (aead_open(hellos->openers[i], rte_be_to_cpu_64(header->sequence), header,
			      sizeof(*header), header + 1, length, hellos->opened))
			return decode(hellos, datagram, hello);
	}
	return refuse_stranger(hellos, datagram, STRANGER_OTHER_KEY);
}
