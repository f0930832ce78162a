/* Pools, checksums and trains. */
#include <sanitizer/asan_interface.h>

#include <rte_tcp.h>
#include <rte_udp.h>

#include "base/random.h"
#include "port/checksum.h"
#include "port/eal.h"
#include "port/train.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#define SMALL_BUFFERS 1024
#define LARGE_BUFFERS 8
#define SMALL_BYTES ((size_t)SMALL_BUFFERS * POOL_SMALL_ROOM)
#define LARGE_BYTES ((size_t)LARGE_BUFFERS * POOL_LARGE_ROOM)
#define FIRST_SEQUENCE 0xffffff00

static int with_quota(void **state)
{
	*state = pools_new_quota(SMALL_BYTES, LARGE_BYTES);
	return 0;
}

static int with_dpdk_memory(void **state)
{
	struct error error;

	*state = pools_new(SMALL_BYTES, LARGE_BYTES, &error);
	return *state == NULL;
}

static int all_mbufs_are_back(void **state)
{
	struct pool_usage usage[POOL_COUNT];

	pools_usage(*state, usage);
	pools_free(*state);
	return usage[0].in_use + usage[1].in_use + usage[2].in_use != 0;
}

static void the_reserve_outlasts_the_small_pool(void **state)
{
	struct rte_mbuf *taken[SMALL_BUFFERS];
	struct pool_usage usage[POOL_COUNT];

	for (size_t i = 0; i < SMALL_BUFFERS; i++) {
		taken[i] = pool_take(*state, POOL_SMALL_ROOM);
		assert_int_equal(rte_pktmbuf_tailroom(taken[i]), POOL_SMALL_ROOM);
	}
	assert_null(pool_take(*state, 1));

	struct rte_mbuf *urgent = pool_take_urgent(*state);
	struct rte_mbuf *large = pool_take(*state, POOL_SMALL_ROOM + 1);

	assert_int_equal(rte_pktmbuf_tailroom(large), POOL_LARGE_ROOM);
	assert_null(pool_slice(*state, large, 0, 0));
	pools_usage(*state, usage);
	assert_int_equal(usage[0].in_use, SMALL_BUFFERS);
	assert_int_equal(usage[0].failures, 3);
	assert_int_equal(usage[1].in_use, 1);
	assert_int_equal(usage[2].in_use, 1);
	rte_pktmbuf_free(urgent);
	rte_pktmbuf_free(large);
	rte_pktmbuf_free_bulk(taken, SMALL_BUFFERS);
}

static void a_slice_keeps_its_bytes_alive(void **state)
{
	struct rte_mbuf *whole = pool_take(*state, POOL_LARGE_ROOM);

	memcpy(rte_pktmbuf_append(whole, 8), "abcdefgh", 8);

	struct rte_mbuf *slice = pool_slice(*state, whole, 2, 5);
	struct rte_mbuf *inner = pool_slice(*state, slice, 1, 3);

	rte_pktmbuf_free(whole);
	rte_pktmbuf_free(slice);
	assert_int_equal(inner->pkt_len, 3);
	assert_memory_equal(rte_pktmbuf_mtod(inner, void *), "def", 3);
	rte_pktmbuf_free(inner);
}

static void the_buffer_freed_last_is_taken_next(void **state)
{
	struct rte_mbuf *first = pool_take(*state, POOL_LARGE_ROOM);
	struct rte_mbuf *second = pool_take(*state, POOL_LARGE_ROOM);

	rte_pktmbuf_free(second);
	rte_pktmbuf_free(first);
#ifdef __SANITIZE_ADDRESS__
	assert_true(__asan_address_is_poisoned(first->buf_addr));
#endif
	assert_ptr_equal(pool_take(*state, POOL_LARGE_ROOM), first);
	rte_pktmbuf_free(first);
}

static void pools_too_large_for_the_memory_are_refused(void **state UNUSED)
{
	struct error error;

	assert_null(pools_new(SMALL_BYTES, (size_t)1 << 32, &error));
	assert_non_null(strstr(error.text, "cannot create the large pool"));
}

/* The first segment holds at least `head` bytes. */
static struct rte_mbuf *chain_of(struct pools *pools, const uint8_t *bytes, size_t length,
				 size_t head, struct random *random)
{
	struct rte_mbuf *chain = NULL;

	for (size_t done = 0, part; chain == NULL || done < length; done += part) {
		part = (done == 0 ? head : 0) + random_below(random, length + 1);
		part = MIN(chain != NULL && chain->nb_segs == 3 ? length : part, length - done);

		struct rte_mbuf *segment = pool_take(pools, part);

		memcpy(rte_pktmbuf_append(segment, part), bytes + done, part);
		if (chain == NULL)
			chain = segment;
		else
			rte_pktmbuf_chain(chain, segment);
	}
	return chain;
}

static void any_chain_sums_as_its_bytes_do(void **state)
{
	static uint8_t bytes[TRAIN_MAX_BYTES];
	struct random random = random_seeded(1);

	for (int round = 0; round < 300; round++) {
		size_t length = 1 + random_below(&random, round % 2 ? 200 : sizeof(bytes));
		size_t offset = random_below(&random, length);

		if (round % 10 == 0)
			memset(bytes, 0xff, length);
		else
			random_fill(&random, bytes, length);

		struct rte_mbuf *chain = chain_of(*state, bytes, length, 0, &random);

		assert_int_equal(checksum_chain(chain, offset, length - offset),
				 rte_raw_cksum(bytes + offset, length - offset));
		rte_pktmbuf_free(chain);
	}
}

struct sample {
	bool tcp;
	size_t headers;
	size_t payload;
	size_t segment_size;
	uint8_t bytes[TRAIN_MAX_HEADERS + TRAIN_MAX_BYTES];
};

static struct rte_mbuf *draw_train(struct pools *pools, struct sample *sample,
				   struct random *random)
{
	struct rte_ipv4_hdr *ip = (void *)(sample->bytes + RTE_ETHER_HDR_LEN);
	bool tcp = random_below(random, 2);
	size_t l4_length = tcp ? sizeof(struct rte_tcp_hdr) + 12 : sizeof(struct rte_udp_hdr);

	sample->tcp = tcp;
	sample->headers = RTE_ETHER_HDR_LEN + sizeof(*ip) + l4_length;
	sample->segment_size = 1 + random_below(random, 1460);
	sample->payload = 1 + random_below(random, 44 * sample->segment_size);
	random_fill(random, sample->bytes, sample->headers + sample->payload);
	ip->version_ihl = RTE_IPV4_VHL_DEF;
	ip->next_proto_id = tcp ? IPPROTO_TCP : IPPROTO_UDP;
	ip->total_length = rte_cpu_to_be_16(sizeof(*ip) + l4_length + sample->payload);
	if (tcp)
		*(struct rte_tcp_hdr *)(ip + 1) = (struct rte_tcp_hdr){
			.sent_seq = RTE_BE32(FIRST_SEQUENCE),
			.data_off = l4_length / 4 << 4,
			.tcp_flags = RTE_TCP_ACK_FLAG | RTE_TCP_FIN_FLAG,
		};
	else
		((struct rte_udp_hdr *)(ip + 1))->dgram_len =
			rte_cpu_to_be_16(l4_length + sample->payload);

	struct rte_mbuf *train = chain_of(pools, sample->bytes, sample->headers + sample->payload,
					  sample->headers, random);

	train->tx_offload = rte_mbuf_tx_offload(RTE_ETHER_HDR_LEN, sizeof(*ip), l4_length,
						sample->segment_size, 0, 0, 0);
	return train;
}

static void check_packet(const struct sample *sample, const struct rte_mbuf *frame, size_t offset)
{
	size_t length = MIN(sample->segment_size, sample->payload - offset);
	uint8_t copy[POOL_SMALL_ROOM];
	const uint8_t *bytes = rte_pktmbuf_read(frame, 0, frame->pkt_len, copy);
	const struct rte_ipv4_hdr *ip = (const void *)(bytes + RTE_ETHER_HDR_LEN);
	const struct rte_tcp_hdr *tcp = (const void *)(ip + 1);
	const struct rte_udp_hdr *udp = (const void *)(ip + 1);

	assert_int_equal(frame->pkt_len, sample->headers + length);
	assert_int_equal(frame->tso_segsz, 0);
	assert_int_equal(rte_be_to_cpu_16(ip->total_length), frame->pkt_len - RTE_ETHER_HDR_LEN);
	assert_int_equal(rte_raw_cksum(ip, sizeof(*ip)), CHECKSUM_GOOD);
	assert_int_equal(checksum_add(rte_ipv4_phdr_cksum(ip, 0),
				      rte_raw_cksum(ip + 1, frame->pkt_len - RTE_ETHER_HDR_LEN -
								    sizeof(*ip))),
			 CHECKSUM_GOOD);
	assert_memory_equal(bytes + sample->headers, sample->bytes + sample->headers + offset,
			    length);
	if (sample->tcp) {
		assert_int_equal(rte_be_to_cpu_32(tcp->sent_seq),
				 (uint32_t)(FIRST_SEQUENCE + offset));
		assert_int_equal(tcp->tcp_flags & RTE_TCP_FIN_FLAG,
				 offset + length == sample->payload);
	} else {
		assert_int_equal(rte_be_to_cpu_16(udp->dgram_len), sizeof(*udp) + length);
	}
}

/* Whatever the first device could do, what is left for one that can do nothing is the same. */
static void a_train_becomes_its_packets_by_any_route(void **state)
{
	static struct sample sample;

	for (unsigned int seed = 0; seed < fixture_seeds(400); seed++) {
		struct random random = random_seeded(seed);
		unsigned int capabilities = seed & WIRE_ALL_OFFLOADS;
		struct rte_mbuf *firsts[TRAIN_MAX_PACKETS];
		struct rte_mbuf *packets[TRAIN_MAX_PACKETS];
		unsigned int count = train_fit(*state, draw_train(*state, &sample, &random),
					       capabilities, firsts);
		size_t offset = 0;

		for (unsigned int i = 0; i < count; i++) {
			assert_true(firsts[i]->nb_segs == 1 || (capabilities & PORT_CHAINS));

			unsigned int packet_count =
				train_fit(*state, firsts[i], seed & 16 ? PORT_CHAINS : 0, packets);

			for (unsigned int j = 0; j < packet_count;
			     j++, offset += sample.segment_size)
				check_packet(&sample, packets[j], offset);
			rte_pktmbuf_free_bulk(packets, packet_count);
		}
		assert_int_equal(offset, roundup(sample.payload, sample.segment_size));
	}
}

static void a_train_is_dropped_whole_when_the_pool_runs_dry(void **state)
{
	static struct sample sample;
	struct random random = random_seeded(3);
	struct rte_mbuf *train = draw_train(*state, &sample, &random);
	struct rte_mbuf *frames[TRAIN_MAX_PACKETS];
	struct rte_mbuf *taken[SMALL_BUFFERS + 1];
	unsigned int count = 0;

	assert_true(train_packets(train, sample.headers) > 3);
	while ((taken[count] = pool_take(*state, 1)) != NULL)
		count++;
	rte_pktmbuf_free_bulk(taken, 3);
	assert_int_equal(train_fit(*state, train, PORT_CHAINS, frames), 0);
	rte_pktmbuf_free_bulk(taken + 3, count - 3);
}

#define ON(setup, test) cmocka_unit_test_setup_teardown(test, setup, all_mbufs_are_back)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON(with_quota, the_reserve_outlasts_the_small_pool),
		ON(with_dpdk_memory, the_reserve_outlasts_the_small_pool),
		ON(with_quota, a_slice_keeps_its_bytes_alive),
		ON(with_dpdk_memory, a_slice_keeps_its_bytes_alive),
		ON(with_dpdk_memory, the_buffer_freed_last_is_taken_next),
		cmocka_unit_test(pools_too_large_for_the_memory_are_refused),
		ON(with_quota, any_chain_sums_as_its_bytes_do),
		ON(with_quota, a_train_becomes_its_packets_by_any_route),
		ON(with_quota, a_train_is_dropped_whole_when_the_pool_runs_dry),
	};
	char no_huge[] = "--no-huge";
	struct error error;

	if (!eal_start(&(struct eal_config){.pool_bytes = SMALL_BYTES + LARGE_BYTES,
					    .arguments = (char *[]){no_huge},
					    .argument_count = 1},
		       &error))
		fail_msg("%s", error.text);

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	eal_stop();
	return failures;
}
