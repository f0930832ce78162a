/* The checker accepts plans written by hand, and rejects each way of breaking them. */
#include "schedule/check.h"

#include <string.h>

#include "support/graphs.h"
#include "support/test.h"

#define ALL PLAN_EVERYONE
#define LINES_MAX 8

/* The path is a digit for each router. Without one, the list has ended. */
struct line {
	uint32_t step, from, to, origin, target;
	const char *path;
};

struct example {
	const char *topology;
	struct plan_request request;
	struct line lines[LINES_MAX];
};

/* The first link between two routers; or, if there is none, an end of each. */
static struct tree_hop hop_between(const struct topology *topology, uint32_t a, uint32_t b)
{
	const struct topology_ends *near = &topology->nodes[a].ends,
				   *far = &topology->nodes[b].ends;

	for (size_t i = 0; i < near->count; i++)
		for (size_t j = 0; j < far->count; j++)
			if (topology->ends[near->at[i]].segment ==
			    topology->ends[far->at[j]].segment)
				return (struct tree_hop){near->at[i], far->at[j]};
	return (struct tree_hop){near->at[0], far->at[0]};
}

static struct plan write_plan(const struct topology *topology, const struct example *example)
{
	struct plan plan = {.request = example->request};

	for (const struct line *line = example->lines; line->path != NULL; line++) {
		struct plan_transfer transfer = {line->step,   line->from, line->to, line->origin,
						 line->target, 0,	   0};
		struct tree_hop path[LINES_MAX];
		size_t hops = strlen(line->path) - 1;

		for (size_t i = 0; i < hops; i++)
			path[i] =
				hop_between(topology, line->path[i] - '0', line->path[i + 1] - '0');
		plan_add(&plan, transfer, path, hops);
	}
	return plan;
}

/* `fault` is part of the error, or NULL for a plan that is right. */
static void expect_verdict(const struct topology *topology, const struct plan *plan,
			   const char *fault)
{
	struct error error = {"it was accepted"};
	bool accepted = plan_check(topology, plan, &error);

	if (fault == NULL ? !accepted : accepted || strstr(error.text, fault) == NULL)
		fail_msg("expected \"%s\", but: %s", fault != NULL ? fault : "no fault",
			 error.text);
}

static void expect(const struct example *example, const char *fault)
{
	struct topology *topology = graph_of(example->topology);
	struct plan plan = write_plan(topology, example);

	expect_verdict(topology, &plan, fault);
	plan_release(&plan);
	topology_free(topology);
}

static void expect_changed(struct example example, size_t index, struct line line,
			   const char *fault)
{
	example.lines[index] = line;
	expect(&example, fault);
}

/* clang-format off */
static const struct example broadcast = {"ring:4", {PLAN_BROADCAST, 1, 1, 0}, {
	{0, 0, 2, 0, ALL, "012"},
	{1, 0, 1, 0, ALL, "01"}, {1, 2, 3, 0, ALL, "23"},
}};
static const struct example scatter = {"ring:4", {PLAN_SCATTER, 2, 1, 0}, {
	{0, 0, 1, 0, 2, "01"}, {0, 0, 3, 0, 3, "03"},
	{1, 0, 1, 0, 1, "01"}, {1, 1, 2, 0, 2, "12"},
}};
static const struct example gather = {"switch:3", {PLAN_GATHER, 2, 1, 0}, {
	{0, 1, 0, 1, 0, "10"},
	{1, 2, 0, 2, 0, "20"},
}};
static const struct example allgather = {"ring:3", {PLAN_ALLGATHER, 1, 1, 0}, {
	{0, 0, 1, 0, ALL, "01"}, {0, 1, 2, 1, ALL, "12"}, {0, 2, 0, 2, ALL, "20"},
	{1, 0, 1, 2, ALL, "01"}, {1, 1, 2, 0, ALL, "12"}, {1, 2, 0, 1, ALL, "20"},
}};
static const struct example alltoall = {"mesh:2x1", {PLAN_ALLTOALL, 1, 1, 0}, {
	{0, 0, 1, 0, 1, "01"}, {0, 1, 0, 1, 0, "10"},
}};
static const struct example fat_reduce = {"mesh:2x1", {PLAN_REDUCE, 1, 2, 0}, {
	{0, 1, 0, 1, 0, "0"}, {0, 3, 2, 3, 0, "1"},
	{1, 2, 0, 2, 0, "10"},
}};
static const struct example allreduce = {"mesh:2x1", {PLAN_ALLREDUCE, 1, 1, 0}, {
	{0, 0, 1, 0, 1, "01"}, {0, 1, 0, 1, 0, "10"},
	{1, 0, 1, 0, ALL, "01"}, {1, 1, 0, 1, ALL, "10"},
}};
/* clang-format on */

static const struct example *const examples[] = {&broadcast, &scatter,	  &gather,   &allgather,
						 &alltoall,  &fat_reduce, &allreduce};

static void right_plans_are_accepted(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		expect(examples[i], NULL);
	expect_changed(broadcast, 1, (struct line){1, 0, 1, 0, ALL, "0301"}, NULL);
}

static void paths_must_exist(void **state UNUSED)
{
	expect_changed(broadcast, 0, (struct line){0, 0, 2, 0, ALL, "02"}, "follows no link");
	expect_changed(broadcast, 0, (struct line){0, 0, 2, 0, ALL, "12"}, "not start at router 0");
	expect_changed(broadcast, 0, (struct line){0, 0, 2, 0, ALL, "01"}, "ends at router 1");
	expect_changed(fat_reduce, 2, (struct line){1, 2, 0, 2, 0, "1"}, "ends at router 1");
}

static void a_link_carries_one_message_each_way(void **state UNUSED)
{
	expect_changed(scatter, 1, (struct line){0, 0, 3, 0, 3, "0123"},
		       "step 1, from 0 to 3: a link out of router 0 is used twice");
	expect_changed(broadcast, 0, (struct line){0, 0, 2, 0, ALL, "01012"}, "used twice");
	expect_changed(gather, 1, (struct line){0, 2, 0, 2, 0, "20"}, "link into router 0");
}

static void ports_are_not_overused(void **state UNUSED)
{
	expect_changed(broadcast, 2, (struct line){1, 0, 3, 0, ALL, "03"}, "sends more than 1");
	expect_changed(broadcast, 2, (struct line){1, 2, 1, 0, ALL, "21"}, "receives more than 1");
	expect_changed(fat_reduce, 1, (struct line){0, 3, 0, 3, 0, "10"}, "receives more than 1");
}

static void nothing_is_sent_before_it_is_held(void **state UNUSED)
{
	const char *fault = "does not hold";

	expect_changed(broadcast, 1, (struct line){0, 2, 3, 0, ALL, "23"}, fault);
	expect_changed(broadcast, 2, (struct line){1, 2, 3, 2, ALL, "23"}, fault);
	expect_changed(scatter, 1, (struct line){0, 1, 2, 0, 2, "12"}, fault);
	expect_changed(scatter, 3, (struct line){1, 1, 2, 0, 3, "12"}, fault);
	expect_changed(allgather, 3, (struct line){1, 0, 1, 1, ALL, "01"}, fault);
	expect_changed(allreduce, 0, (struct line){0, 0, 1, 0, ALL, "01"}, fault);
}

static void a_message_must_be_of_the_operations_kind(void **state UNUSED)
{
	expect_changed(scatter, 0, (struct line){0, 0, 1, 0, ALL, "01"}, "does not hold");
	expect_changed(broadcast, 0, (struct line){0, 0, 2, 0, 2, "012"}, "does not hold");
}

static void everything_must_arrive(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		size_t last = 0;

		while (examples[i]->lines[last + 1].path != NULL)
			last++;
		expect_changed(*examples[i], last, (struct line){0}, "never arrives");
	}
	expect_changed(allgather, 3, (struct line){1, 0, 1, 0, ALL, "01"}, "2 never arrives at 1");
}

static void a_sum_has_each_term_once(void **state UNUSED)
{
	struct example early = fat_reduce;

	early.request.ports = 2;
	expect_changed(early, 2, (struct line){0, 2, 0, 2, 0, "10"}, "whole sum");
	expect_changed(fat_reduce, 2, (struct line){1, 1, 0, 1, 0, "0"}, "does not hold");
}

static void a_malformed_plan_is_rejected(void **state UNUSED)
{
	struct topology *topology = graph_of(broadcast.topology);
	struct plan plan = write_plan(topology, &broadcast);

	expect_changed(broadcast, 2, (struct line){1, 2, 4, 0, ALL, "23"}, "does not exist");
	expect_changed(scatter, 0, (struct line){0, 0, 1, 0, 4, "01"}, "does not exist");
	expect_changed(broadcast, 2, (struct line){0, 2, 3, 0, ALL, "23"}, "out of order");
	plan.bound.steps = 3;
	expect_verdict(topology, &plan, "beats its bound");
	plan.step_count = 1;
	expect_verdict(topology, &plan, "after the last step");
	plan.hops[0].to = topology->end_count;
	expect_verdict(topology, &plan, "follows no link");
	plan.transfers[0].first_hop = plan.hop_count;
	expect_verdict(topology, &plan, "not in the plan");
	plan_release(&plan);
	topology_free(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(right_plans_are_accepted),
		cmocka_unit_test(paths_must_exist),
		cmocka_unit_test(a_link_carries_one_message_each_way),
		cmocka_unit_test(ports_are_not_overused),
		cmocka_unit_test(nothing_is_sent_before_it_is_held),
		cmocka_unit_test(a_message_must_be_of_the_operations_kind),
		cmocka_unit_test(everything_must_arrive),
		cmocka_unit_test(a_sum_has_each_term_once),
		cmocka_unit_test(a_malformed_plan_is_rejected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
