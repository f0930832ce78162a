/* Groups of programs. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/rings.h"
#include "pair.h"

#define MEMBERS 5
#define ROOT 3
#define COUNT ((size_t)50001)
#define PART (COUNT * sizeof(uint32_t))

/* Members alternate between the two nodes, so that each has several. */
struct party {
	struct weft *wefts[MEMBERS];
	struct weft_group *groups[MEMBERS];
	uint32_t *in[MEMBERS], *out[MEMBERS]; /* a part of COUNT numbers for each member */
};

static uint32_t number_of(unsigned int rank, size_t index)
{
	return (uint32_t)(index * 7 + rank * 1000003U) % 65521;
}

static struct weft_group *join(struct weft *weft, unsigned int rank)
{
	const char *far = strcmp(sockets[0], sockets[1]) == 0 ? "n1" : "n2";
	const char *const nodes[MEMBERS] = {"n1", far, "n1", far, "n1"};

	return weft_join(weft, "party", nodes, MEMBERS, rank, NULL);
}

static void admit(struct party *party, unsigned int rank)
{
	party->wefts[rank] = attach(rank % 2);
	party->groups[rank] = join(party->wefts[rank], rank);
	assert_non_null(party->groups[rank]);
	party->in[rank] = weft_alloc(party->wefts[rank], MEMBERS * PART);
	party->out[rank] = weft_alloc(party->wefts[rank], MEMBERS * PART);
	for (size_t i = 0; i < MEMBERS * COUNT; i++)
		party->in[rank][i] = number_of(rank, i);
}

static int start(const struct party *party, unsigned int rank, enum ring_collective operation)
{
	struct weft_group *group = party->groups[rank];
	uint32_t *in = party->in[rank], *out = party->out[rank];

	switch (operation) {
	case RING_BROADCAST:
		return weft_broadcast(group, rank == ROOT ? memcpy(out, in, PART) : out, PART, ROOT,
				      NULL);
	case RING_SCATTER:
		return weft_scatter(group, rank == ROOT ? in : NULL, out, PART, ROOT, NULL);
	case RING_GATHER:
		return weft_gather(group, in, rank == ROOT ? out : NULL, PART, ROOT, NULL);
	case RING_ALLGATHER:
		return weft_allgather(group, in, out, PART, NULL);
	case RING_ALLTOALL:
		return weft_alltoall(group, in, out, PART, NULL);
	case RING_REDUCE:
		return weft_reduce(group, in, rank == ROOT ? out : NULL, COUNT, WEFT_UINT32,
				   WEFT_MAX, ROOT, NULL);
	case RING_ALLREDUCE:
		return weft_allreduce(group, in, out, COUNT, WEFT_INT32, WEFT_SUM, NULL);
	default:
		return weft_barrier(group, NULL);
	}
}

/* What a member's result has at an index; 0 where it is not written. */
static uint32_t result_of(unsigned int rank, enum ring_collective operation, size_t index)
{
	unsigned int from = (unsigned int)(index / COUNT);
	uint32_t sum = 0, most = 0;

	for (unsigned int i = 0; i < MEMBERS; i++) {
		sum += number_of(i, index);
		most = MAX(most, number_of(i, index));
	}

	const uint32_t results[RING_COLLECTIVES] = {
		[RING_BROADCAST] = from == 0 ? number_of(ROOT, index) : 0,
		[RING_SCATTER] = from == 0 ? number_of(ROOT, rank * COUNT + index) : 0,
		[RING_GATHER] = rank == ROOT ? number_of(from, index % COUNT) : 0,
		[RING_ALLGATHER] = number_of(from, index % COUNT),
		[RING_ALLTOALL] = number_of(from, rank * COUNT + index % COUNT),
		[RING_REDUCE] = rank == ROOT && from == 0 ? most : 0,
		[RING_ALLREDUCE] = from == 0 ? sum : 0,
	};

	return results[operation];
}

static void run_and_check(const struct party *party, enum ring_collective operation)
{
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		memset(party->out[rank], 0, MEMBERS * PART);
		assert_int_equal(start(party, rank, operation), 0);
	}
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		expect(party->wefts[rank], WEFT_COLLECTED, 0);
		for (size_t i = 0; i < MEMBERS * COUNT; i++)
			assert_int_equal(party->out[rank][i], result_of(rank, operation, i));
	}
}

static void groups_run_every_operation(void **state UNUSED)
{
	struct party party;

	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		admit(&party, rank);
	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		expect(party.wefts[rank], WEFT_JOINED, 0);
	assert_null(join(party.wefts[0], 1 + MEMBERS));
	assert_int_equal(weft_broadcast(party.groups[0], party.in[0], 1, MEMBERS, NULL), -EINVAL);
	assert_int_equal(weft_allgather(party.groups[0], party.in[0], NULL, 1, NULL), -EFAULT);
	for (enum ring_collective operation = 0; operation < RING_COLLECTIVES; operation++)
		run_and_check(&party, operation);
	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		weft_detach(party.wefts[rank]);
}

/* A refusal that came later would let the others take the next operation for the refused one. */
static void groups_refuse_at_once_all_overlap_but_in_place(void **state UNUSED)
{
	struct party party;

	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		admit(&party, rank);
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		struct weft_group *group = party.groups[rank];
		uint32_t *all = party.in[rank], *own = &all[rank], *other = &all[rank == 0];

		assert_int_equal(weft_alltoall(group, all, all, 4, NULL), -EINVAL);
		assert_int_equal(weft_allgather(group, other, all, 4, NULL), -EINVAL);
		assert_int_equal(weft_scatter(group, all, other, 4, rank, NULL), -EINVAL);
		assert_int_equal(weft_allreduce(group, all, all + 1, 2, WEFT_INT32, WEFT_SUM, NULL),
				 -EINVAL);
		assert_says(weft_error(), "overlap");
		assert_int_equal(weft_allgather(group, own, all, 4, NULL), 0);
		assert_int_equal(weft_scatter(group, all, own, 4, ROOT, NULL), 0);
		assert_int_equal(weft_allreduce(group, all, all, 2, WEFT_INT32, WEFT_SUM, NULL), 0);
	}
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		expect(party.wefts[rank], WEFT_JOINED, 0);
		for (int i = 0; i < 3; i++)
			expect(party.wefts[rank], WEFT_COLLECTED, 0);
		assert_int_equal(party.in[rank][1], MEMBERS * number_of(1, 1));
		assert_int_equal(party.in[rank][2], number_of(2, 2));
	}
	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		weft_detach(party.wefts[rank]);
}

static void groups_name_a_member_that_crashes(void **state UNUSED)
{
	struct party party;
	pid_t child = fork();

	if (child == 0) {
		admit(&party, MEMBERS - 1);
		expect(party.wefts[MEMBERS - 1], WEFT_JOINED, 0);
		pause();
	}
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++)
		admit(&party, rank);
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++)
		expect(party.wefts[rank], WEFT_JOINED, 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++) {
		assert_int_equal(start(&party, rank, RING_ALLREDUCE), 0);
		assert_says(expect(party.wefts[rank], WEFT_COLLECTED, -ECONNRESET).cause,
			    "on n1 has ended");
	}
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++)
		weft_detach(party.wefts[rank]);
}

int test_groups(void)
{
	const struct CMUnitTest groups[] = {
		cmocka_unit_test(groups_run_every_operation),
		cmocka_unit_test(groups_refuse_at_once_all_overlap_but_in_place),
		cmocka_unit_test(groups_name_a_member_that_crashes),
	};

	return cmocka_run_group_tests(groups, NULL, NULL);
}
