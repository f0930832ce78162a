/* weftd runs one node. It also runs the commands that need the engine but no daemon, for `weft`. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "client/client.h"
#include "command/command.h"
#include "load.h"
#include "node/daemon.h"
#include "pipeline/reference.h"
#include "serve.h"

static void prepare_process(void)
{
	struct rlimit files;

	/* Otherwise a received file could take the place of standard error, and get the log. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			exit(EXIT_FAILED);
	/* Both then show as an error of the one write, and don't end the node. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static enum exit_status complain(enum exit_status status, const struct error *error)
{
	char *escaped = text_escape(error->text);

	fprintf(stderr, "weftd: %s\n", escaped);
	if (status == EXIT_USAGE)
		fputs("Try `weftd --help`.\n", stderr);
	free(escaped);
	return status;
}

static enum exit_status run(const struct arguments *arguments)
{
	struct error error;
	bool misused;

	/* The keys are in memory from here on. A limit on cores would not stop a piped one. */
	prctl(PR_SET_DUMPABLE, 0);

	struct pipeline *pipeline = load_pipeline(arguments, &misused, &error);
	bool ok = pipeline != NULL && daemon_check(pipeline, &error);

	if (ok && arguments->action == ACTION_CHECK)
		pipeline_print(pipeline, stdout);
	else if (ok)
		ok = serve(pipeline, arguments, &error);
	if (pipeline != NULL)
		pipeline_free(pipeline);
	return ok ? EXIT_WORKED : complain(misused ? EXIT_USAGE : EXIT_FAILED, &error);
}

int main(int argc, char **argv)
{
	struct arguments arguments;
	struct error error;
	enum exit_status status = EXIT_WORKED;

	prepare_process();
	if (argc > 1 && command_runs_in_engine(argv[1]))
		return command_run_in_engine((const char *const *)argv + 1, (size_t)argc - 1);
	if (!arguments_parse(&arguments, argc, argv, &error)) {
		status = complain(EXIT_USAGE, &error);
	} else if (arguments.action == ACTION_HELP) {
		arguments_print_help();
	} else if (arguments.action == ACTION_KEYS) {
		pipeline_print_keys(stdout);
	} else if (arguments.action == ACTION_VERSION) {
		puts("weftd " WEFT_VERSION);
	} else {
		status = run(&arguments);
	}
	free(arguments.flags);
	return (int)status;
}
