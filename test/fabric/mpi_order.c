/*
 * Every rank sends numbered messages of mixed sizes to every other, and receives from any source
 * with any tag. MPI promises that each pair's messages match in the order in which they were sent.
 * It goes on until a file called `stop` appears.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define RANKS_MAX 8
#define BATCH 10 /* messages to each peer in a round */
#define COUNT_MAX 20000

static unsigned int outgoing[BATCH][COUNT_MAX], incoming[COUNT_MAX];

/* Sizes that ofi_rxm injects, copies, and has the receiver read. */
static int count_of(int number)
{
	static const int counts[] = {1, COUNT_MAX, 0, 3000, 100, 5000, 2};

	return counts[number % (sizeof(counts) / sizeof(*counts))];
}

static unsigned int value_of(int rank, unsigned int number, int index)
{
	return (number * COUNT_MAX + index) * RANKS_MAX + rank;
}

static bool receive_next(int *expected)
{
	MPI_Status status;
	int count;

	MPI_Recv(incoming, COUNT_MAX, MPI_UNSIGNED, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
		 &status);
	MPI_Get_count(&status, MPI_UNSIGNED, &count);
	int number = expected[status.MPI_SOURCE]++;
	bool right = status.MPI_TAG == number && count == count_of(number);
	for (int i = 0; i < count; i++)
		right &= incoming[i] == value_of(status.MPI_SOURCE, number, i);
	return right;
}

static bool exchange(int rank, int size, int first, int *expected)
{
	MPI_Request sends[BATCH * RANKS_MAX];
	int started = 0;
	bool right = true;

	for (int number = first; number < first + BATCH; number++) {
		unsigned int *values = outgoing[number - first];

		for (int i = 0; i < count_of(number); i++)
			values[i] = value_of(rank, number, i);
		for (int step = 1; step < size; step++)
			MPI_Isend(values, count_of(number), MPI_UNSIGNED, (rank + step) % size,
				  number, MPI_COMM_WORLD, &sends[started++]);
	}
	for (int i = 0; i < started; i++)
		right &= receive_next(expected);
	MPI_Waitall(started, sends, MPI_STATUSES_IGNORE);
	return right;
}

int main(void)
{
	int expected[RANKS_MAX] = {0}, rank, size;
	bool right = true, stop = false;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size > RANKS_MAX)
		return MPI_Abort(MPI_COMM_WORLD, 2);
	for (int first = 0; !stop; first += BATCH) {
		right &= exchange(rank, size, first, expected);
		stop = access("stop", F_OK) == 0;
		MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD);
	}
	printf("order: %s\n", right ? "right" : "wrong");
	return MPI_Finalize();
}
