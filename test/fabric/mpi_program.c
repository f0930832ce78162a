/* What neither NetPIPE nor hpcc does: one-sided calls, and receives that are too small. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>

#define COUNT 500000

static int own[COUNT], exposed[COUNT], received[COUNT];

static bool is_from(const int *values, int count, int rank)
{
	for (int i = 0; i < count; i++)
		if (values[i] != 2 * i + rank)
			return false;
	return true;
}

static bool put_and_get(int rank)
{
	MPI_Win window;

	MPI_Win_create(exposed, sizeof(exposed), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);
	MPI_Win_fence(0, window);
	MPI_Put(own, COUNT, MPI_INT, !rank, 0, COUNT, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Get(received, COUNT, MPI_INT, !rank, 0, COUNT, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Win_free(&window);
	return is_from(exposed, COUNT, !rank) && is_from(received, COUNT, rank);
}

/* The same message twice: first into half the room, and then into enough. */
static bool truncate_then_receive(int rank, int count)
{
	MPI_Request sends[2];

	for (int i = 0; i < 2; i++)
		MPI_Isend(own, count, MPI_INT, !rank, 0, MPI_COMM_WORLD, &sends[i]);
	int first =
		MPI_Recv(received, count / 2, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	int second =
		MPI_Recv(received, count, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
	return first == MPI_ERR_TRUNCATE && second == MPI_SUCCESS &&
	       is_from(received, count, !rank);
}

int main(void)
{
	int rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; i < COUNT; i++)
		own[i] = 2 * i + rank;
	printf("one-sided: %s\n", put_and_get(rank) ? "right" : "wrong");
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	for (int count = 2; count <= COUNT; count *= 10)
		printf("truncation: %s\n", truncate_then_receive(rank, count) ? "right" : "wrong");
	return MPI_Finalize();
}
