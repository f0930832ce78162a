/*
 * Fails the nth allocation from the heap, libraries' too, during a cast, a pull and a collective.
 * The process may end for it, saying so, or the command may fail. It must not claim success that it
 * hasn't had, no file may be wrong under its final name, and the same command must work afterwards.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/digest.h"
#include "store/file.h"
#include "support/apart.h"
#include "support/courier.h"
#include "support/test.h"
#include "support/typed_lab.h"

/* CI fails every so-manieth allocation. With WEFT_SLOW, each fails in turn. */
#define STRIDE_IN_CI 67
#define FAILURES_SHOWN 20
/* ASan allocates before it is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

static atomic_long left_to_fail; /* 0 and below: none fails */
static _Thread_local bool is_spared;

UNCHECKED static bool is_doomed(void)
{
	if (is_spared || left_to_fail <= 0 || --left_to_fail != 0)
		return false;
	errno = ENOMEM;
	return true;
}

#define CALL_REAL(name, ...)                    \
	static __typeof__(name) *real;          \
	if (real == NULL)                       \
		real = dlsym(RTLD_NEXT, #name); \
	return is_doomed() ? NULL : real(__VA_ARGS__)

UNCHECKED void *malloc(size_t size)
{
	CALL_REAL(malloc, size);
}

UNCHECKED void *calloc(size_t nmemb, size_t size)
{
	CALL_REAL(calloc, nmemb, size);
}

UNCHECKED void *realloc(void *ptr, size_t size)
{
	CALL_REAL(realloc, ptr, size);
}

/* ASan calls this as each thread starts, and cannot go on if it fails. */
UNCHECKED int pthread_getattr_np(pthread_t th, pthread_attr_t *attr)
{
	is_spared = true;

	__typeof__(pthread_getattr_np) *real = dlsym(RTLD_NEXT, "pthread_getattr_np");
	int result = real(th, attr);

	is_spared = false;
	return result;
}

struct trial {
	struct typed_lab *typed;
	const char *command;
	const char *outdated; /* a folder that has the old version; NULL if no files move */
	const char *fresh;    /* one that must appear, or NULL */
	long nth;
	bool reached;
	enum exit_status status;
};

static void run_command(void *context)
{
	struct trial *trial = context;
	struct client *client = &trial->typed->session.client;

	assert_non_null(freopen("said", "w", stderr));
	setbuf(stderr, NULL);
	client->out = stderr;
	client->err = stderr;
	trial->reached = true;
	left_to_fail = trial->nth;
	trial->status = client_run_text(client, trial->command);
	trial->reached = atomic_exchange(&left_to_fail, 0) <= 0;
	_exit(EXIT_SUCCESS); /* the lab is the parent's to free */
}

static size_t read_file(const char *folder, const char *name, char *bytes, size_t room)
{
	char *path = string_format("%s/%s", folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = read(fd, bytes, room);

	close_fd(&fd);
	free(path);
	return MAX(length, 0);
}

static bool same_file(const char *a, const char *b, const char *name)
{
	static char bytes[2][1 << 18];
	size_t length = read_file(a, name, bytes[0], sizeof(bytes[0]));

	return read_file(b, name, bytes[1], sizeof(bytes[1])) == length &&
	       memcmp(bytes[0], bytes[1], length) == 0;
}

static bool files_are_right(const struct trial *trial, bool delivered)
{
	static const char *const names[] = {"large", "small", "inner/link"};
	bool has_fresh = trial->fresh != NULL && (delivered || access(trial->fresh, F_OK) == 0);

	for (size_t i = 0; i < ARRAY_SIZE(names) && trial->outdated != NULL; i++) {
		if (has_fresh && !same_file("d", trial->fresh, names[i]))
			return false;
		if (!same_file("d", trial->outdated, names[i]) &&
		    (delivered || !same_file("old", trial->outdated, names[i])))
			return false;
	}
	return true;
}

/* What went wrong, or NULL. */
static const char *judge(const struct trial *trial, int ending, const char *said)
{
	if (!files_are_right(trial, ending == 0 && trial->status == EXIT_WORKED))
		return "a file is wrong";
	if (ending == 0)
		return trial->status == EXIT_WORKED || said[0] != '\0' ? NULL
								       : "it failed silently";
	if (!WIFSIGNALED(ending) || WTERMSIG(ending) != SIGABRT ||
	    strstr(said, "weft: out of memory\n") == NULL)
		return "it crashed";
	return NULL;
}

static bool survives(struct trial *trial)
{
	struct trial *again = trial + 1;
	char said[BUFSIZ] = "";

	if (trial->outdated != NULL)
		shell("rm -rf n[23]/{d,.weft} here; mkdir here; cp -a old %s", trial->outdated);

	int ending = apart_run(run_command, trial);

	read_file(".", "said", said, sizeof(said) - 1);

	const char *wrong = judge(trial, ending, said);

	*again = *trial;
	again->nth = 0;
	if (wrong == NULL && (apart_run(run_command, again) != 0 || again->status != EXIT_WORKED ||
			      !files_are_right(again, true)))
		wrong = "the next run failed";
	if (wrong != NULL)
		print_error("allocation %ld: %s, with status %#x: %s\n", trial->nth, wrong, ending,
			    said);
	return wrong == NULL;
}

static void fail_each_allocation(struct trial plan)
{
	struct trial *trial = apart_share(2 * sizeof(*trial));
	long stride = getenv("WEFT_SLOW") != NULL ? 1 : STRIDE_IN_CI;
	unsigned int failures = 0;

	*trial = plan;
	trial->typed = typed_lab_new(typed_lab_config("switch:3"));
	shell("ln -s %s n2; ln -s %s n3; mkdir -p d/inner; fill d/large 150000; fill d/small 100\n"
	      "ln -s ../small d/inner/link; cp -a d old; spoil old/large 70000 9; spoil old/small "
	      "0 9\n"
	      "mkdir n3/kept; cp -a d n3/kept",
	      typed_lab_member(trial->typed, "n2")->pipeline->inbox.path,
	      typed_lab_member(trial->typed, "n3")->pipeline->inbox.path);
	trial->reached = true;
	for (trial->nth = 1; trial->reached && failures < FAILURES_SHOWN; trial->nth += stride)
		failures += !survives(trial);
	print_message("the command allocates fewer than %ld times\n", trial->nth - stride);
	typed_lab_free(trial->typed);
	assert_int_equal(failures, 0);
	assert_true(trial->nth > 2L * STRIDE_IN_CI);
}

static void a_cast_does_no_harm_whichever_allocation_fails(void **state UNUSED)
{
	fail_each_allocation(
		(struct trial){.command = "cast d", .outdated = "n2/d", .fresh = "n3/d"});
}

static void a_pull_does_no_harm_whichever_allocation_fails(void **state UNUSED)
{
	fail_each_allocation(
		(struct trial){.command = "copy n3:kept/d here", .outdated = "here/d"});
}

/* The command works only if every member finds every byte right. */
static void a_collective_does_no_harm_whichever_allocation_fails(void **state UNUSED)
{
	fail_each_allocation((struct trial){.command = "perf allreduce --size 40k --count 1"});
}

static void begin_hash(void *context)
{
	struct hasher hasher = {0};

	dup2(*(int *)context, STDERR_FILENO);
	left_to_fail = 1;
	hasher_begin(&hasher, 1);
}

/* xxHash takes no allocator of ours, and allocates so rarely that the stride may miss it. */
static void a_hash_without_memory_says_so(void **state UNUSED)
{
	char said[BUFSIZ] = "";
	int ends[2];

	assert_int_equal(pipe2(ends, O_CLOEXEC | O_NONBLOCK), 0);
	assert_int_equal(WTERMSIG(apart_run(begin_hash, &ends[1])), SIGABRT);
	assert_true(read(ends[0], said, sizeof(said) - 1) > 0);
	assert_non_null(strstr(said, "weft: out of memory\n"));
	close(ends[0]);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cast_does_no_harm_whichever_allocation_fails),
		cmocka_unit_test(a_pull_does_no_harm_whichever_allocation_fails),
		cmocka_unit_test(a_collective_does_no_harm_whichever_allocation_fails),
		cmocka_unit_test(a_hash_without_memory_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
