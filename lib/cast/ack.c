#include "cast/ack.h"

#include <stdlib.h>

#include "cast/children.h"

struct ack_header {
	struct datagram_header datagram;
	rte_be32_t label; /* 32 bits of the cast's id */
	rte_be16_t member;
	rte_be32_t serial;
} PACKED;
static_assert(sizeof(struct ack_header) == 13, "wire format");

#define ACK_OVERHEAD (sizeof(struct ack_header) + AEAD_TAG_SIZE)

static rte_be32_t ack_label(const struct cast *cast)
{
	return rte_cpu_to_be_32((uint32_t)(cast->terms.id >> 8));
}

struct aead *ack_key(const struct cast *cast, unsigned int member)
{
	if (cast->terms.lane_count == 0)
		return NULL;
	return aead_new(&cast->terms.secret, "cast ack",
			((uint64_t)cast->shape.generation << 16) | member);
}

/* Direct links take turns, so that a dead or slow one costs only its share. Lines are longer. */
static const struct endpoint *choose_link(const struct neighbour *parent, uint32_t serial)
{
	unsigned int count = 1;

	while (count < parent->link_count && !endpoint_is_routed(&parent->links[count].endpoint))
		count++;
	return &parent->links[serial % count].endpoint;
}

void ack_send(struct cast *cast, struct aead *key, const char *parent,
	      const struct feedback *feedback)
{
	struct net *net = cast->casts->net;
	const struct neighbour *neighbour = neighbours_find(cast->casts->neighbours, parent);
	struct rte_mbuf *packet = neighbour != NULL && neighbour->link_count > 0
					  ? pool_take_urgent(net_pools(net))
					  : NULL;
	struct writer body = {0};

	if (packet == NULL)
		return;
	feedback_encode(&body, &cast->terms, feedback);
	struct ack_header *header = (void *)rte_pktmbuf_append(packet, ACK_OVERHEAD + body.length);
	*header = (struct ack_header){
		.datagram = {DATAGRAM_VERSION, DATAGRAM_CAST_ACK, cast->shape.parent_home},
		.label = ack_label(cast),
		.member = rte_cpu_to_be_16(cast->shape.seats[0].member),
		.serial = rte_cpu_to_be_32(feedback->serial),
	};
	aead_seal(key, feedback->serial, header, sizeof(*header), body.data, body.length,
		  header + 1);
	free(body.data);

	net_send_udp(net, choose_link(neighbour, feedback->serial), packet, packet->pkt_len);
}

static struct child *find_child(struct casts *casts, const struct ack_header *header)
{
	struct cast *cast;
	struct child *child;

	TAILQ_FOREACH(cast, &casts->all, link) {
		if (ack_label(cast) != header->label || cast->terms.lane_count == 0)
			continue;
		TAILQ_FOREACH(child, &cast->children, link) {
			if (child->member == rte_be_to_cpu_16(header->member))
				return child;
		}
	}
	return NULL;
}

void ack_receive(void *context, const struct datagram *datagram)
{
	struct casts *casts = context;
	const struct ack_header *header = (const void *)datagram->data;
	uint8_t body[sizeof(struct feedback)];
	struct feedback feedback;

	if (datagram->length < ACK_OVERHEAD || datagram->length > ACK_OVERHEAD + sizeof(body)) {
		casts->counters[CAST_DROP_MALFORMED]++;
		return;
	}
	struct reader reader = reader_of(body, datagram->length - ACK_OVERHEAD);
	struct child *child = find_child(casts, header);
	if (child == NULL || !aead_open(child->ack_key, rte_be_to_cpu_32(header->serial), header,
					sizeof(*header), header + 1, reader.left, body)) {
		casts->counters[CAST_DROP_STRAY_ACK]++;
		return;
	}
	feedback_decode(&reader, &child->cast->terms, &feedback);
	if (!reader_done(&reader)) {
		casts->counters[CAST_DROP_MALFORMED]++;
		return;
	}
	casts->counters[CAST_FEEDBACK]++;
	casts->counters[CAST_FEEDBACK_BYTES] += datagram->length;
	child_take_feedback(child, &feedback);
}
