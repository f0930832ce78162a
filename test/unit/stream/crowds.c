/* More associations than their node has buffers for. */
#include "stream/stream_private.h"
#include "support/talk.h"
#include "support/test.h"

#define ASSOCIATIONS 1000

static void send_on_each(struct talk *talk)
{
	for (size_t i = 0; i < ASSOCIATIONS; i++) {
		talk->opened[i]->to_send++;
		talker_send(talk->opened[i]);
	}
}

/*
 * As at the leader of a large rail, whose pools are full of maps. TCP keeps each acknowledgement of
 * records until it is acknowledged itself, and sending and hearing that take buffers too.
 */
static void acknowledgements_owed_at_once_do_not_deafen_a_dry_node(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){.link.delay_ns = MILLISECOND_NS});
	struct pools *pools = talk->fixture->hosts[1].pools;

	talk->model.size = 1;
	for (size_t i = 0; i < ASSOCIATIONS; i++) {
		dial_association(talk->hosts[0][0].streams, "n2", 0);
		talk_open(talk, 0, "n2", 0, talk->model);
	}
	talk_accepted(talk, ASSOCIATIONS);
	fixture_run(talk->fixture, 100 * MILLISECOND_NS);

	struct rte_mbuf *hoard = pool_take(pools, 1);

	for (struct rte_mbuf *one; (one = pool_take(pools, 1)) != NULL;) {
		rte_pktmbuf_chain(one, hoard);
		hoard = one;
	}
	for (int round = 0; round < 2; round++) {
		send_on_each(talk);
		fixture_run(talk->fixture, 200 * MILLISECOND_NS);
	}
	for (size_t i = 0; i < ASSOCIATIONS; i++)
		assert_int_equal(talk->accepted[i]->received, 2);
	rte_pktmbuf_free(hoard);
	talk_free(talk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(acknowledgements_owed_at_once_do_not_deafen_a_dry_node),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
