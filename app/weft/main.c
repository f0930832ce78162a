/* The `weft` command: a client on the control socket. It runs weftd for what needs the engine. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "client/job.h"
#include "client/sibling.h"
#include "control/interrupt.h"
#include "control/socket_path.h"

static struct channel *connect_to_daemon(struct client *client, const char *node UNUSED,
					 const struct invocation *invocation, struct error *error)
{
	const char *given = invocation->options[OPTION_SOCKET].text;
	char *path = socket_path_find(given != NULL ? given : client->socket, error);
	struct channel *channel = path != NULL ? channel_open_socket(path, error) : NULL;

	if (channel == NULL && errno == ECONNREFUSED)
		errno = ENOENT;
	free(path);
	return channel;
}

/* weftd wants the command's name first, wherever it stood among the options. */
static const char **engine_arguments(const struct client *client,
				     const struct invocation *invocation)
{
	const char **arguments = NEW_ARRAY(const char *, invocation->word_count + 3);
	bool named = false;
	size_t count = 0;

	arguments[count++] = "weftd";
	arguments[count++] = invocation->command->name;
	if (client->json)
		arguments[count++] = "--json";
	for (size_t i = 0; i < invocation->word_count; i++) {
		if (!named && strcasecmp(invocation->words[i], invocation->command->name) == 0)
			named = true;
		else
			arguments[count++] = invocation->words[i];
	}
	return arguments;
}

static _Noreturn void become_engine(struct client *client, const struct invocation *invocation)
{
	char *const *arguments = (char *const *)engine_arguments(client, invocation);
	struct error error;

	execvp(sibling_path("weftd"), arguments);
	error_errno(&error, "\"%s\" needs weftd, beside weft or on PATH",
		    invocation->command->name);
	client_complain(client, error.text);
	_exit(EXIT_FAILED);
}

static enum exit_status run_engine(struct client *client, const struct invocation *invocation)
{
	pid_t child = client->in_shell || client->depth > 0 ? fork() : 0;
	int status = -1;

	if (child == 0)
		become_engine(client, invocation);
	interrupt_catch();
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	client->interrupted = interrupt_release();
	return WIFEXITED(status) ? (enum exit_status)WEXITSTATUS(status) : EXIT_FAILED;
}

/* A closed one would become the control socket. Opened the wrong way, its use fails as it should.
 */
static bool fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	struct client client = {
		.connect = connect_to_daemon,
		.run_engine = run_engine,
		.out = stdout,
		.err = stderr,
	};

	if (!fill_standard_descriptors())
		return EXIT_FAILED;
	if (argc == 2 && strcmp(argv[1], "--version") == 0) {
		puts("weft " WEFT_VERSION);
		return EXIT_WORKED;
	}
	return (int)client_run(&client, (const char *const *)argv + 1, (size_t)argc - 1);
}
