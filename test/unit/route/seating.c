/* The set-up message. */
#include "support/test.h"

#include <stdlib.h>

#include "route/seating.h"
#include "support/graphs.h"

/* From n1 to all of a 3x3 mesh. */
static struct setup whole_mesh(void)
{
	static const uint32_t members[] = {1, 2, 3, 4, 5, 6, 7, 8};
	struct topology *mesh = graph_of("mesh:3x3");
	struct tree tree = tree_multicast(mesh, &(struct tree_group){0, members, 8});
	struct setup setup = {.label = 2, .endpoint_id = 7, .root = "n1"};

	setup.plan = seating_of_tree(mesh, &tree, NULL);
	tree_release(&tree);
	topology_free(mesh);
	return setup;
}

static void each_child_gets_its_own_subtree(void **state UNUSED)
{
	struct setup root = whole_mesh();
	size_t seats = 1;

	for (size_t i = 1; i < root.plan.count; i = seating_skip(&root.plan, i)) {
		struct seating subtree = {&root.plan.seats[i], seating_skip(&root.plan, i) - i};
		struct writer message = {0};
		struct setup child;

		setup_encode(&root, i, &message);
		assert_true(setup_decode(reader_of(message.data, message.length), &child));
		assert_int_equal(child.seat, i);
		assert_true(seating_equal(&child.plan, &subtree));
		seats += child.plan.count;
		seating_release(&child.plan);
		free(message.data);
	}
	assert_int_equal(seats, 9);
	seating_release(&root.plan);
}

static void a_damaged_message_is_refused_or_stays_in_bounds(void **state UNUSED)
{
	struct setup root = whole_mesh();
	struct writer message = {0};
	struct setup child;

	setup_encode(&root, 1, &message);
	for (size_t length = 0; length < message.length; length++)
		assert_false(setup_decode(reader_of(message.data, length), &child));
	for (size_t bit = 0; bit < 8 * message.length; bit++) {
		message.data[bit / 8] ^= 1U << bit % 8;
		if (setup_decode(reader_of(message.data, message.length), &child)) {
			for (size_t i = 0; i < child.plan.count; i++)
				assert_true(seating_skip(&child.plan, i) <= child.plan.count);
			assert_true(child.parent_seat < child.seat);
			seating_release(&child.plan);
		}
		message.data[bit / 8] ^= 1U << bit % 8;
	}
	free(message.data);
	seating_release(&root.plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_child_gets_its_own_subtree),
		cmocka_unit_test(a_damaged_message_is_refused_or_stays_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
