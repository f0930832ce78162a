#include "test/support/traffic.h"

#include "test/support/test.h"

struct numbered {
	struct datagram_header header;
	uint32_t number;
	uint8_t filling[TRAFFIC_SIZE - sizeof(struct datagram_header) - sizeof(uint32_t)];
} PACKED;

static void write_numbered(struct numbered *datagram, uint32_t number)
{
	struct random random = random_seeded(number);

	datagram->header =
		(struct datagram_header){DATAGRAM_VERSION, DATAGRAM_CAST, (uint8_t)number};
	datagram->number = number;
	random_fill(&random, datagram->filling, sizeof(datagram->filling));
}

static void receive(void *context, const struct datagram *datagram)
{
	struct traffic_sink *sink = context;
	const struct numbered *got = (const void *)datagram->data;
	struct numbered expected;

	assert_int_equal(datagram->length, TRAFFIC_SIZE);
	write_numbered(&expected, got->number);
	assert_int_equal(memcmp(got, &expected, TRAFFIC_SIZE), 0);
	assert_int_equal(got->header.home % net_lcore_count(sink->net), net_lcore(sink->net));
	sink->backwards += sink->count++ > 0 && got->number <= sink->last_number;
	sink->last_number = got->number;
	sink->last_ns = loop_now_ns(net_loop(sink->net));
	sink->from = datagram->from;
}

void traffic_listen(struct traffic_sink *sink, struct net *net)
{
	*sink = (struct traffic_sink){.net = net};
	net_on_datagram(net, DATAGRAM_CAST, receive, sink);
}

void traffic_send(struct net *net, const struct endpoint *to, uint32_t first, unsigned int count)
{
	struct rte_mbuf *train = pool_take(net_pools(net), (size_t)count * TRAFFIC_SIZE);

	assert_non_null(train);
	for (unsigned int i = 0; i < count; i++)
		write_numbered((void *)rte_pktmbuf_append(train, TRAFFIC_SIZE), first + i);
	net_send_udp(net, to, train, TRAFFIC_SIZE);
}

bool recording_add(void *context, const uint8_t *frame, size_t length)
{
	struct recording *recording = context;

	if (recording->count < ARRAY_SIZE(recording->frames)) {
		assert_in_range(length, 0, sizeof(recording->frames[0]));
		memcpy(recording->frames[recording->count], frame, length);
		recording->lengths[recording->count++] = length;
	}
	return true;
}
