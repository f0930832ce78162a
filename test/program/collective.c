/*
 * Times collective operations and checks their results, through libweft or, with -DWITH_MPI, MPI.
 *
 *	program_collective RANK NODE,NODE... TRIAL...
 *	mpirun program_collective_mpi TRIAL...
 *
 * A trial is OPERATION:BYTES:REPEATS, where BYTES is what each member gives. With MPI, a further
 * :NAME=VALUE,... sets Open MPI's control variables for it. Rank 0 prints a line for each: the
 *median of the slowest member's times, in seconds. Each repeat follows a barrier.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define REPEATS_MAX 1000

enum operation {
	BROADCAST,
	ALLGATHER,
	ALLREDUCE,
	ALLTOALL,
	BARRIER,
	SLOWEST, /* the maximum of doubles */
};

static const char *const operation_names[] = {"broadcast", "allgather", "allreduce", "alltoall"};
static int rank, size;

#ifdef WITH_MPI
#include <mpi.h>

static MPI_Comm communicator;

static char **begin(int argc, char **argv)
{
	int provided;

	MPI_Init(&argc, &argv);
	MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
	return argv + 1;
}

/* A communicator takes its algorithms from the variables as it is made. */
static void configure(char *settings)
{
	for (char *setting; (setting = strsep(&settings, ",")) != NULL;) {
		const char *name = strsep(&setting, "=");
		int value = setting != NULL ? (int)strtol(setting, NULL, 10) : 0;
		MPI_T_cvar_handle handle;
		int index, count;

		if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
		    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS ||
		    MPI_T_cvar_write(handle, &value) != MPI_SUCCESS)
			errx(1, "cannot set %s", name);
		MPI_T_cvar_handle_free(&handle);
	}
	MPI_Comm_free(&communicator);
	MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
}

static void *allocate(size_t bytes)
{
	return malloc(bytes);
}

static void release(void *memory)
{
	free(memory);
}

static void run(enum operation operation, void *in, void *out, int count)
{
	if (operation == BROADCAST)
		MPI_Bcast(rank == 0 ? in : out, count, MPI_FLOAT, 0, communicator);
	else if (operation == ALLGATHER)
		MPI_Allgather(in, count, MPI_FLOAT, out, count, MPI_FLOAT, communicator);
	else if (operation == ALLREDUCE)
		MPI_Allreduce(in, out, count, MPI_FLOAT, MPI_SUM, communicator);
	else if (operation == ALLTOALL)
		MPI_Alltoall(in, count / size, MPI_FLOAT, out, count / size, MPI_FLOAT,
			     communicator);
	else if (operation == BARRIER)
		MPI_Barrier(communicator);
	else
		MPI_Allreduce(MPI_IN_PLACE, out, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

static void end(void)
{
	MPI_T_finalize();
	MPI_Finalize();
}

#else
#include "library/weft.h"

static struct weft *weft;
static struct weft_group *group;

static void await(int started)
{
	struct weft_completion completion;

	if (started != 0 || weft_wait(weft, &completion, 1, -1) != 1)
		errx(1, "%s", weft_error());
	if (completion.status != 0)
		errx(1, "%s", completion.cause);
}

static char **begin(int argc, char **argv)
{
	const char *nodes[WEFT_MEMBERS_MAX];

	if (argc < 3)
		errx(2, "usage: RANK NODE,NODE... TRIAL...");
	rank = (int)strtol(argv[1], NULL, 10);
	while (size < WEFT_MEMBERS_MAX && argv[2] != NULL)
		nodes[size++] = strsep(&argv[2], ",");
	weft = weft_attach(NULL, 0);
	group = weft != NULL ? weft_join(weft, "bench", nodes, size, rank, NULL) : NULL;
	await(group == NULL);
	return argv + 3;
}

static void configure(const char *settings)
{
	if (settings != NULL)
		errx(2, "weft has nothing to set");
}

static void *allocate(size_t bytes)
{
	return weft_alloc(weft, bytes);
}

static void release(void *memory)
{
	weft_free(weft, memory);
}

static void run(enum operation operation, void *in, void *out, int count)
{
	size_t bytes = count * sizeof(float);

	if (operation == BROADCAST)
		await(weft_broadcast(group, rank == 0 ? in : out, bytes, 0, NULL));
	else if (operation == ALLGATHER)
		await(weft_allgather(group, in, out, bytes, NULL));
	else if (operation == ALLREDUCE)
		await(weft_allreduce(group, in, out, count, WEFT_FLOAT, WEFT_SUM, NULL));
	else if (operation == ALLTOALL)
		await(weft_alltoall(group, in, out, bytes / size, NULL));
	else if (operation == BARRIER)
		await(weft_barrier(group, NULL));
	else
		await(weft_allreduce(group, out, out, count, WEFT_DOUBLE, WEFT_MAX, NULL));
}

static void end(void)
{
	weft_leave(group);
	weft_detach(weft);
}
#endif

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Whole numbers, whose sums are exact in any order. */
static float given(int giver, int index)
{
	return (float)(index % 9973 + 10000 * giver);
}

static float expected(enum operation operation, int count, int index)
{
	int part = count / size;

	if (operation == ALLREDUCE)
		return (given(0, index) + given(size - 1, index)) / 2 * (float)size;
	if (operation == ALLTOALL)
		return given(index / part, rank * part + index % part);
	return given(index / count, index % count);
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left;
	double b = *(const double *)right;

	return (a > b) - (a < b);
}

/* The first repeat warms up, and is not counted. */
static double measure(enum operation operation, int count, int repeats)
{
	int results = operation == ALLGATHER ? count * size : count;
	float *in = allocate(count * sizeof(float));
	float *out = allocate(results * sizeof(float));
	double *times = allocate((repeats + 1) * sizeof(double));

	if (in == NULL || out == NULL || times == NULL)
		errx(1, "out of memory");
	for (int i = 0; i < count; i++)
		in[i] = given(rank, i);
	memset(out, 0, results * sizeof(float));
	for (int i = 0; i <= repeats; i++) {
		run(BARRIER, NULL, NULL, 0);
		times[i] = now();
		run(operation, in, out, count);
		times[i] = now() - times[i];
	}
	run(SLOWEST, NULL, times, repeats + 1);
	for (int i = 0; i < results && (operation != BROADCAST || rank > 0); i++)
		if (out[i] != expected(operation, count, i))
			errx(1, "rank %d has a wrong result at %d", rank, i);
	qsort(times + 1, repeats, sizeof(*times), compare);

	double median = times[1 + repeats / 2];

	release(in);
	release(out);
	release(times);
	return median;
}

static int next_number(char **trial)
{
	return *trial != NULL ? (int)strtol(strsep(trial, ":"), NULL, 10) : 0;
}

int main(int argc, char **argv)
{
	for (char **trials = begin(argc, argv); *trials != NULL; trials++) {
		char *trial = *trials;
		const char *name = strsep(&trial, ":");
		int count = next_number(&trial) / (int)sizeof(float);
		int repeats = next_number(&trial);
		enum operation operation = BROADCAST;

		while (operation < BARRIER && strcmp(name, operation_names[operation]) != 0)
			operation++;
		if (operation == BARRIER || count < 1 || count % size != 0 || repeats < 1 ||
		    repeats > REPEATS_MAX)
			errx(2, "a trial is OPERATION:BYTES:REPEATS");
		configure(trial);

		double seconds = measure(operation, count, repeats);

		if (rank == 0)
			printf("seconds %.9f\n", seconds);
	}
	end();
	return 0;
}
