/* Lines and lanes between real nodes, on cables. */
#include "support/test.h"

#include "route/route.h"
#include "support/cabling.h"
#include "support/fixture.h"
#include "support/kept_log.h"
#include "support/typed_lab.h"

#define MIB ((size_t)1 << 20)
#define SLOW_BPS 200000000

static struct typed_lab *slow_lab(const char *topology, size_t file_size)
{
	struct lab_config config = typed_lab_config(topology);

	config.link.rate_bps = SLOW_BPS;

	struct typed_lab *typed = typed_lab_new(config);

	typed_lab_make_file(typed, "file", file_size);
	return typed;
}

/* How many times a cable's rate the commands move the file at. */
static double speed_of(struct typed_lab *typed, const char *commands, size_t size)
{
	uint64_t start_ns = typed->lab->timers.now_ns;

	typed_lab_expect(typed, EXIT_WORKED, commands);
	return 8.0 * (double)size * SECOND_NS / (double)(typed->lab->timers.now_ns - start_ns) /
	       SLOW_BPS;
}

static void a_copy_on_a_ring_goes_both_ways_round(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("ring:6", 16 * MIB);

	assert_true(speed_of(typed, "copy file n4:", 16 * MIB) > 1.6);
	assert_true(speed_of(typed, "copy file n2:", 16 * MIB) > 1.6);
	assert_true(typed_lab_has_copy(typed, "n4", "file"));
	assert_true(typed_lab_has_copy(typed, "n2", "file"));
	assert_int_equal(typed_lab_count_files(typed, "n3"), 0);
	assert_int_equal(cabling_count(typed->lab, "forward.copied"), 0);
	cabling_assert_no_drops(typed->lab);
	typed_lab_expect(typed, EXIT_WORKED, "on n3 show routes");
	assert_non_null(strstr(typed->out, "forwarder"));
	typed_lab_free(typed);
}

static void a_cast_on_a_spidergon_uses_all_three_cables(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("spidergon:8", 16 * MIB);

	assert_true(speed_of(typed, "cast file", 16 * MIB) > 2.5);
	assert_true(typed_lab_has_copy(typed, "n5", "file"));
	typed_lab_free(typed);
}

static void behind_a_switch_there_are_no_routes(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("switch:4x2", MIB);

	typed_lab_expect(typed, EXIT_WORKED, "cast file; copy file n2:again");
	assert_int_equal(cabling_count(typed->lab, "route.planned"), 0);
	typed_lab_free(typed);
}

struct blind_spot {
	const struct lab *lab;
	const struct port *source;
	uint64_t until_ns;
};

static bool is_outside(void *context, const uint8_t *frame, size_t length UNUSED)
{
	const struct blind_spot *spot = context;
	const struct rte_ether_hdr *ethernet = (const void *)frame;

	return spot->lab->timers.now_ns >= spot->until_ns ||
	       !rte_is_same_ether_addr(&ethernet->src_addr, &spot->source->mac);
}

static void a_lost_hello_does_not_cost_a_cast_its_multicast(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= 8; seed++) {
		struct lab_config config = typed_lab_config("switch:6");

		config.seed = seed;

		struct typed_lab *typed = typed_lab_new(config);
		struct lab *lab = typed->lab;
		struct lab_member *sender = &lab->members[0];

		typed_lab_make_file(typed, "file", MIB / 4);
		lab_kill(sender);
		lab_run(lab, 10 * SECOND_NS);
		lab_revive(sender);

		struct blind_spot spot = {lab, lab->members[1].ports[0],
					  lab->timers.now_ns + SECOND_NS};

		wire_tap(sender->ports[0], WIRE_RECEIVED, is_outside, &spot);
		lab_run(lab, MILLISECOND_NS);
		typed_lab_expect(typed, EXIT_WORKED, "wait nodes 6; cast file");
		assert_true(typed_lab_counter(typed, "n1", "cast.blocks_sent") > 0);
		typed_lab_free(typed);
	}
}

static void lines_join_nodes_with_several_lcores(void **state UNUSED)
{
	struct lab_config config = typed_lab_config("mesh:3x3");

	config.lcores = 3;

	struct typed_lab *typed = typed_lab_new(config);

	typed_lab_make_file(typed, "file", 2 * MIB);
	typed_lab_expect(
		typed, EXIT_WORKED,
		"copy file n9:; copy file n9:a; copy file n9:b; copy n9:file back; cast file");
	assert_true(typed_lab_has_copy(typed, "n9", "file"));
	assert_true(typed_lab_has_copy(typed, "n5", "file"));
	typed_lab_free(typed);
}

static void note_source(void *context, const struct datagram *datagram)
{
	*(struct endpoint *)context = datagram->from;
}

static void send_datagram(struct net *net, const struct endpoint *to)
{
	const struct datagram_header header = {DATAGRAM_VERSION, DATAGRAM_CAST, 0};
	struct rte_mbuf *mbuf = pool_take_urgent(net_pools(net));

	memcpy(rte_pktmbuf_append(mbuf, sizeof(header)), &header, sizeof(header));
	net_send_udp(net, to, mbuf, sizeof(header));
}

static void an_idle_line_closes_and_either_end_opens_it_again(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("ring:5"));
	struct lcore *near = &lab_node(typed_lab_member(typed, "n1"))->lcores[0];
	struct lcore *far = &lab_node(typed_lab_member(typed, "n3"))->lcores[0];
	struct endpoint line = neighbours_find(near->neighbours, "n3")->links[0].endpoint;
	struct endpoint at_near = {0}, at_far = {0};

	net_on_datagram(near->net, DATAGRAM_CAST, note_source, &at_near);
	net_on_datagram(far->net, DATAGRAM_CAST, note_source, &at_far);
	send_datagram(near->net, &line);
	typed_lab_expect(typed, EXIT_WORKED, "run 10ms; on n2 show routes");
	assert_non_null(strstr(typed->out, "forwarder"));
	assert_int_equal(at_far.forwarders, 1);
	typed_lab_expect(typed, EXIT_WORKED, "run 61s");
	send_datagram(far->net, &at_far);
	lab_run(typed->lab, 10 * MILLISECOND_NS);
	assert_true(endpoint_equal(&at_near, &line));
	assert_int_equal(typed_lab_counter(typed, "n1", "route.expired"), 1);
	assert_int_equal(typed_lab_counter(typed, "n3", "route.planned"), 1);
	typed_lab_free(typed);
}

/* Notes the longest time in which a counter of one node stands still, and cuts a cable. */
struct stopwatch {
	struct typed_lab *typed;
	const char *node, *counter;
	enum wire_state cut;
	struct timer timer;
	uint64_t cut_ns, value, moved_ns, longest_ns;
};

static void look(void *context)
{
	struct stopwatch *watch = context;
	struct lab *lab = watch->typed->lab;
	uint64_t value = typed_lab_counter(watch->typed, watch->node, watch->counter);

	if (lab->timers.now_ns == watch->cut_ns)
		lab_set_cable_between(&lab->members[1], &lab->members[2], watch->cut);
	if (value != watch->value && lab->timers.now_ns > watch->cut_ns)
		watch->longest_ns = MAX(watch->longest_ns, lab->timers.now_ns - watch->moved_ns);
	if (value != watch->value)
		watch->moved_ns = lab->timers.now_ns;
	watch->value = value;
	timer_set_after(&watch->timer, MILLISECOND_NS);
}

/* Cuts the cable from n2 to n3 of a ring during the commands. Returns how long n3 went without. */
static uint64_t stall_of(const char *commands, const char *counter, enum wire_state cut)
{
	struct typed_lab *typed = slow_lab("ring:6", 20 * MIB);
	struct timers *timers = &typed->lab->timers;
	struct stopwatch watch = {typed, "n3", counter, cut,
				  .cut_ns = timers->now_ns + 100 * MILLISECOND_NS};

	timer_init(&watch.timer, timers, look, &watch);
	timer_set_now(&watch.timer);
	typed_lab_expect(typed, EXIT_WORKED, commands);
	timer_cancel(&watch.timer);
	assert_true(typed_lab_has_copy(typed, "n3", "file"));
	assert_true(cabling_count(typed->lab, "route.broken") > 0);
	assert_int_equal(typed_lab_counter(typed, "n3", "stream.paths_lost"), 0);
	typed_lab_free(typed);
	return watch.longest_ns;
}

static void data_flows_soon_after_a_cut(void **state UNUSED)
{
	static const char *const jobs[][2] = {{"copy file n3:", "cast.repairs_received"},
					      {"cast file", "cast.blocks_received"}};

	for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
		assert_in_range(stall_of(jobs[i][0], jobs[i][1], WIRE_NO_CARRIER), 1,
				100 * MILLISECOND_NS);
		assert_in_range(stall_of(jobs[i][0], jobs[i][1], WIRE_SILENT), 1,
				500 * MILLISECOND_NS);
	}
}

static void a_node_with_another_key_forwards_nothing(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("ring:5", MIB);

	typed_lab_expect(typed, EXIT_WORKED, "kill n2");
	typed_lab_member(typed, "n2")->key.bytes[0] ^= 1;
	typed_lab_expect(typed, EXIT_WORKED,
			 "revive n2; run 2s; copy file n3:; cast file --to n4,n5");
	assert_int_equal(typed_lab_counter(typed, "n2", "route.joined"), 0);
	assert_int_equal(typed_lab_counter(typed, "n2", "forward.drop_unknown_label"), 0);
	typed_lab_expect(typed, EXIT_FAILED, "on n2 copy file n4:");
	typed_lab_free(typed);
}

static void a_far_node_that_dies_is_away_and_can_return(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("ring:6", MIB);

	typed_lab_expect(typed, EXIT_WORKED, "copy file n4:; kill n4; run 4s; show nodes");
	assert_non_null(strstr(typed->out, "away"));
	typed_lab_expect(typed, EXIT_FAILED, "copy file n4:again");
	typed_lab_expect(typed, EXIT_WORKED, "revive n4; wait nodes 6; copy file n4:again");
	typed_lab_free(typed);
}

static void a_former_neighbour_outlasts_a_short_partition(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("ring:4", 4 * MIB);

	typed_lab_expect(typed, EXIT_WORKED, "cut n1 n2; run 5s");

	uint64_t failed = typed_lab_counter(typed, "n1", "stream.associations_failed");

	typed_lab_expect(typed, EXIT_WORKED,
			 "cut n2 n3 --after 50ms; mend n2 n3 --after 1s; copy file n2:");
	assert_true(typed_lab_has_copy(typed, "n2", "file"));
	assert_int_equal(typed_lab_counter(typed, "n1", "stream.associations_failed"), failed);
	typed_lab_free(typed);
}

static void a_cut_costs_each_node_one_line_about_routes(void **state UNUSED)
{
	struct lab_config config = typed_lab_config("ring:6");
	struct kept_log log;

	kept_log_open(&log, &config);

	struct typed_lab *typed = typed_lab_new(config);

	for (size_t cuts = 1; cuts <= 2; cuts++) {
		uint64_t broken = typed_lab_counter(typed, "n1", "route.broken");

		typed_lab_expect(typed, EXIT_WORKED,
				 "perf ping n3 --time 1ms; perf ping n4 --time 1ms; "
				 "perf ping n5 --time 1ms; cut n1 n2; run 1s; mend n1 n2; run 11s");
		assert_true(typed_lab_counter(typed, "n1", "route.broken") > broken + 1);
		assert_int_equal(kept_log_count(&log, "n1: a route has failed"), cuts);
	}
	typed_lab_free(typed);
	kept_log_close(&log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_on_a_ring_goes_both_ways_round),
		cmocka_unit_test(a_cast_on_a_spidergon_uses_all_three_cables),
		cmocka_unit_test(behind_a_switch_there_are_no_routes),
		cmocka_unit_test(a_lost_hello_does_not_cost_a_cast_its_multicast),
		cmocka_unit_test(lines_join_nodes_with_several_lcores),
		cmocka_unit_test(an_idle_line_closes_and_either_end_opens_it_again),
		cmocka_unit_test(data_flows_soon_after_a_cut),
		cmocka_unit_test(a_node_with_another_key_forwards_nothing),
		cmocka_unit_test(a_far_node_that_dies_is_away_and_can_return),
		cmocka_unit_test(a_former_neighbour_outlasts_a_short_partition),
		cmocka_unit_test(a_cut_costs_each_node_one_line_about_routes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
