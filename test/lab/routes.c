/* Lines and lanes between real nodes, on cables. */
#include "support/test.h"

#include <inttypes.h>

#include "route/route.h"
#include "support/cabling.h"
#include "support/fixture.h"
#include "support/graphs.h"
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

static void assert_no_forwarder_dropped(const struct lab *lab)
{
	assert_int_equal(cabling_count(lab, "forward.drop_overrun"), 0);
	assert_int_equal(cabling_count(lab, "forward.drop_no_buffer"), 0);
	assert_int_equal(cabling_count(lab, "net.drop_backlog"), 0);
	for (size_t i = 0; i < lab->size; i++)
		for (size_t port = 0; port < lab->members[i].port_count; port++)
			assert_int_equal(wire_counts(lab->members[i].ports[port])->no_buffer, 0);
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
	assert_no_forwarder_dropped(typed->lab);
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

/* ---- Every node at once, on lanes alone, so that no repair hides a drop ---- */

#define FLOOD_TRAINS 24
#define FLOOD_PACKETS 40
#define FLOOD_SIZE 1400
#define FLOOD_NODES_MAX 16
#define SMALLEST_POOL (2 * MIB)

struct flooder {
	struct lcore *lcore;
	struct route_lanes *lanes;
	size_t trains_left;
	uint64_t expected, received;
};

static void count_datagram(void *context, const struct datagram *datagram UNUSED)
{
	((struct flooder *)context)->received++;
}

static void pour_into(struct flooder *flooder, size_t lane)
{
	struct endpoint to = route_lane_endpoint(flooder->lanes, lane);
	size_t length = FLOOD_PACKETS * (LABEL_SIZE + FLOOD_SIZE) - LABEL_SIZE;
	struct rte_mbuf *train = pool_take(net_pools(flooder->lcore->net), length);

	assert_non_null(train);

	char *bytes = rte_pktmbuf_append(train, length);

	for (size_t i = 0; i < FLOOD_PACKETS; i++)
		memcpy(bytes + i * (LABEL_SIZE + FLOOD_SIZE),
		       &(struct datagram_header){DATAGRAM_VERSION, DATAGRAM_CAST, 0},
		       sizeof(struct datagram_header));
	net_send_udp(flooder->lcore->net, &to, train, FLOOD_SIZE);
	flooder->trains_left--;
}

static void pour(void *context)
{
	struct flooder *flooder = context;

	for (size_t lane = 0; lane < route_lanes_count(flooder->lanes); lane++)
		while (flooder->trains_left > 0 && route_lane_has_room(flooder->lanes, lane))
			pour_into(flooder, lane);
}

static void start_flood(struct lab *lab, struct flooder *flooders, size_t root)
{
	const char *names[FLOOD_NODES_MAX];
	struct route_lanes_request request = {
		.group.members = names,
		.limit = 1 + random_below(&lab->random, 2),
		.changed = pour,
		.context = &flooders[root],
	};

	for (size_t i = 1; i < lab->size; i++) {
		struct flooder *member = &flooders[(root + i) % lab->size];

		if (i > 2 && random_below(&lab->random, 2) == 0)
			continue;
		names[request.group.member_count++] = member->lcore->node->name;
		member->expected += (uint64_t)FLOOD_TRAINS * FLOOD_PACKETS;
	}
	flooders[root].trains_left = FLOOD_TRAINS;
	flooders[root].lanes = route_lanes_open(flooders[root].lcore->routes, &request);
	assert_non_null(flooders[root].lanes);
}

static struct lab_config flood_config(unsigned int seed)
{
	static const char *const shapes[] = {"mesh:4x4", "ring:8", "torus:3x3"};
	struct lab_config config = typed_lab_config(shapes[seed % ARRAY_SIZE(shapes)]);
	struct random random = random_seeded(seed);

	if (seed % 2 == 0) {
		topology_free(config.topology);
		config.topology = graph_random(&random, 12, 8);
	}
	config.seed = seed;
	config.pool_bytes = SMALLEST_POOL;
	return config;
}

static void all_nodes_cast_at_once_with_the_smallest_buffers(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(6); seed++) {
		struct typed_lab *typed = typed_lab_new(flood_config(seed));
		struct lab *lab = typed->lab;
		struct flooder flooders[FLOOD_NODES_MAX] = {0};

		for (size_t i = 0; i < lab->size; i++) {
			flooders[i].lcore = &lab_node(&lab->members[i])->lcores[0];
			net_on_datagram(flooders[i].lcore->net, DATAGRAM_CAST, count_datagram,
					&flooders[i]);
		}
		for (size_t i = 0; i < lab->size; i++)
			start_flood(lab, flooders, i);
		lab_run(lab, 200 * MILLISECOND_NS);
		for (size_t i = 0; i < lab->size; i++) {
			if (flooders[i].received != flooders[i].expected)
				fail_msg("seed %u: node %zu got %" PRIu64 " of %" PRIu64, seed,
					 i + 1, flooders[i].received, flooders[i].expected);
			route_lanes_close(flooders[i].lanes);
		}
		assert_no_forwarder_dropped(lab);
		typed_lab_free(typed);
	}
}

/* ---- The same with real casts ---- */

#define CASTER_FILE_SIZE (5 * MIB / 4)

/* A command returns when it is done, so each is typed from a timer while the one before it runs. */
struct caster {
	struct typed_lab *typed;
	size_t index;
	struct timer timer;
};

static bool is_in_group(const struct lab *lab, size_t root, size_t node)
{
	struct random random = random_seeded(lab->config.seed << 16 | root << 8 | node);
	size_t distance = (node + lab->size - root) % lab->size;

	return distance > 0 && (distance <= 2 || random_below(&random, 2) == 0);
}

static const char *name_of(const struct lab *lab, size_t node)
{
	return lab->members[node].pipeline->node.name;
}

static char *cast_command(const struct lab *lab, size_t root)
{
	char *command;
	size_t length;
	FILE *out = open_memstream(&command, &length);
	const char *before = "--to ";

	fprintf(out, "on %s cast %s ", name_of(lab, root), name_of(lab, root));
	for (size_t node = 0; node < lab->size; node++) {
		if (!is_in_group(lab, root, node))
			continue;
		fprintf(out, "%s%s", before, name_of(lab, node));
		before = ",";
	}
	fclose(out);
	return command;
}

static void cast_beside_the_rest(void *context)
{
	const struct caster *caster = context;
	struct lab *lab = caster->typed->lab;
	struct caster next = {.typed = caster->typed, .index = caster->index + 1};
	struct typed_lab own = {.lab = lab};
	char *command = cast_command(lab, caster->index);

	timer_init(&next.timer, &lab->timers, cast_beside_the_rest, &next);
	if (next.index < lab->size)
		timer_set_after(&next.timer, MICROSECOND_NS);
	lab_session_open(&own.session, lab, NULL, NULL);
	typed_lab_expect(&own, EXIT_WORKED, command);
	lab_session_close(&own.session);
	/* The last to be typed is the first to return, and by then all must have been sending. */
	for (size_t node = 0; node < lab->size; node++)
		assert_true(typed_lab_counter(&own, name_of(lab, node), "cast.blocks_sent") > 0);
	free(command);
	free(own.out);
	free(own.err);
}

static void all_nodes_cast_files_at_once_with_the_smallest_buffers(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(3); seed++) {
		struct typed_lab *typed = typed_lab_new(flood_config(seed));
		struct lab *lab = typed->lab;

		for (size_t root = 0; root < lab->size; root++)
			typed_lab_make_file(typed, name_of(lab, root), CASTER_FILE_SIZE);
		cast_beside_the_rest(&(struct caster){.typed = typed});
		for (size_t root = 0; root < lab->size; root++)
			for (size_t node = 0; node < lab->size; node++)
				assert_int_equal(typed_lab_has_copy(typed, name_of(lab, node),
								    name_of(lab, root)),
						 is_in_group(lab, root, node));
		assert_no_forwarder_dropped(lab);
		typed_lab_free(typed);
	}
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
		cmocka_unit_test(all_nodes_cast_at_once_with_the_smallest_buffers),
		cmocka_unit_test(all_nodes_cast_files_at_once_with_the_smallest_buffers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
