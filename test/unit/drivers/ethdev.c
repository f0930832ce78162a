/* DPDK's rules, on a device that hands back the very mbufs that it is sent. */
#include <dlfcn.h>

#include <rte_ethdev.h>

#include "drivers/ethdev/ethdev.h"
#include "port/eal.h"
#include "port/pool.h"
#include "test/support/test.h"

#define POOL_BYTES ((size_t)4 << 20)
#define CHAIN_MAX 3
#define PIECE 100

static struct pools *pools;
static struct port *port;

/* Stands in for DPDK's, to state a limit that the driver itself doesn't check. */
int rte_eth_dev_info_get(uint16_t port_id, struct rte_eth_dev_info *dev_info)
{
	__typeof__(rte_eth_dev_info_get) *real = dlsym(RTLD_NEXT, "rte_eth_dev_info_get");
	int result = real(port_id, dev_info);

	dev_info->tx_desc_lim.nb_seg_max = 0;
	dev_info->tx_desc_lim.nb_mtu_seg_max = CHAIN_MAX;
	return result;
}

/* Piece i is filled with i. */
static struct rte_mbuf *chain_of(int pieces)
{
	struct rte_mbuf *chain = NULL;

	for (int i = 0; i < pieces; i++) {
		struct rte_mbuf *piece = pool_take(pools, PIECE);

		memset(rte_pktmbuf_append(piece, PIECE), i, PIECE);
		if (chain == NULL)
			chain = piece;
		else
			rte_pktmbuf_chain(chain, piece);
	}
	return chain;
}

static void a_chain_past_the_limit_is_joined_and_keeps_its_place(void **state UNUSED)
{
	struct rte_mbuf *frames[32] = {chain_of(CHAIN_MAX), chain_of(CHAIN_MAX + 1), chain_of(2)};

	frames[1]->tx_offload = UINT64_MAX;
	assert_int_equal(port->driver->send(port, 0, frames, 3), 3);
	assert_int_equal(port->driver->receive(port, frames, ARRAY_SIZE(frames)), 3);
	assert_int_equal(frames[0]->nb_segs, CHAIN_MAX);
	assert_int_equal(frames[1]->nb_segs, 1);
	assert_int_equal(frames[2]->nb_segs, 2);
	assert_int_equal(frames[1]->data_len, (CHAIN_MAX + 1) * PIECE);
	for (size_t i = 0; i < frames[1]->data_len; i++)
		assert_int_equal(rte_pktmbuf_mtod(frames[1], uint8_t *)[i], i / PIECE);
	rte_pktmbuf_free_bulk(frames, 3);
}

static void each_checksum_has_its_own_verdict(void **state UNUSED)
{
	const uint64_t ip = RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	const uint64_t l4 = RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	const uint64_t verdicts[][2] = {
		{ip | l4 | RTE_MBUF_F_RX_RSS_HASH, ip | l4},
		{RTE_MBUF_F_RX_IP_CKSUM_UNKNOWN | RTE_MBUF_F_RX_L4_CKSUM_NONE, l4},
		{RTE_MBUF_F_RX_IP_CKSUM_BAD | l4, l4},
		{RTE_MBUF_F_RX_IP_CKSUM_NONE | RTE_MBUF_F_RX_L4_CKSUM_BAD, ip},
	};

	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++) {
		struct rte_mbuf *frames[32] = {chain_of(1)};

		frames[0]->ol_flags = verdicts[i][0];
		assert_int_equal(port->driver->send(port, 0, frames, 1), 1);
		assert_int_equal(port->driver->receive(port, frames, ARRAY_SIZE(frames)), 1);
		assert_int_equal(frames[0]->ol_flags, verdicts[i][1]);
		rte_pktmbuf_free(frames[0]);
	}
}

static int open_port(void **state UNUSED)
{
	static char no_huge[] = "--no-huge";
	const struct eal_config eal = {.pool_bytes = 2 * POOL_BYTES,
				       .arguments = (char *[]){no_huge},
				       .argument_count = 1};
	struct port_config config = {.name = "ring", .device = "net_ring0", .send_queues = 1};
	struct error error;

	if (eal_start(&eal, &error))
		config.pools = pools = pools_new(POOL_BYTES, POOL_BYTES, &error);
	if (pools != NULL)
		port = ethdev_port_open(&config, &error);
	if (port == NULL)
		fail_msg("%s", error.text);
	return 0;
}

static int close_port(void **state UNUSED)
{
	struct pool_usage usage[POOL_COUNT];

	port->driver->close(port);
	pools_usage(pools, usage);
	for (size_t i = 0; i < POOL_COUNT; i++)
		assert_int_equal(usage[i].in_use, 0);
	pools_free(pools);
	eal_stop();
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_past_the_limit_is_joined_and_keeps_its_place),
		cmocka_unit_test(each_checksum_has_its_own_verdict),
	};

	return cmocka_run_group_tests(tests, open_port, close_port);
}
