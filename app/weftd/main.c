/* weftd runs one node. It also runs the commands that need the engine but no daemon, for `weft`. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "client/client.h"
#include "command/command.h"
#include "control/socket_path.h"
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

static bool check_socket(struct pipeline *pipeline, struct error *error)
{
	struct pipeline_node *node = &pipeline->node;
	struct sockaddr_un address;

	if (node->socket == NULL)
		node->socket = socket_path_default(node->name, error);
	return (node->socket != NULL && socket_path_address(node->socket, &address, error)) ||
	       pipeline_blame(pipeline, &node->section, "socket", error);
}

static enum exit_status run(const struct arguments *arguments, struct pipeline *pipeline)
{
	struct error error;

	if (arguments->file != NULL && !pipeline_read_file(pipeline, arguments->file, &error))
		return complain(EXIT_FAILED, &error);
	for (const struct flag *flag = arguments->flags;
	     flag < arguments->flags + arguments->flag_count; flag++)
		if (!pipeline_set_flag(pipeline, flag->name, flag->value, &error))
			return complain(EXIT_USAGE, &error);
	if (!pipeline_finish(pipeline, &error) || !check_socket(pipeline, &error) ||
	    !daemon_check(pipeline, &error)) {
		bool incomplete = pipeline->port_count == 0 || pipeline->node.key == NULL;

		return complain(arguments->file == NULL && incomplete ? EXIT_USAGE : EXIT_FAILED,
				&error);
	}
	if (arguments->action == ACTION_CHECK) {
		pipeline_print(pipeline, stdout);
		return EXIT_WORKED;
	}
	return serve(pipeline, arguments, &error) ? EXIT_WORKED : complain(EXIT_FAILED, &error);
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
		struct pipeline *pipeline = pipeline_new();

		status = run(&arguments, pipeline);
		pipeline_free(pipeline);
	}
	free(arguments.flags);
	return (int)status;
}
