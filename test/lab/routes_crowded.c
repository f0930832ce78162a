/* Every node of a cabling casts at once, with the smallest buffers. */
#include "support/test.h"

#include <inttypes.h>

#include "route/route.h"
#include "support/cabling.h"
#include "support/fixture.h"
#include "support/graphs.h"
#include "support/typed_lab.h"

#define MIB ((size_t)1 << 20)

/* ---- On lanes alone, so that no repair hides a drop ---- */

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
		cabling_assert_no_drops(lab);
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
		cabling_assert_no_drops(lab);
		typed_lab_free(typed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_nodes_cast_at_once_with_the_smallest_buffers),
		cmocka_unit_test(all_nodes_cast_files_at_once_with_the_smallest_buffers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
