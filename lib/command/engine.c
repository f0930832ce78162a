/* The commands that need the engine but no daemon. `weft` hands them to weftd. */
#include <string.h>

#include "command/command.h"
#include "command/lab_session.h"
#include "command/replay.h"

static enum exit_status (*const runners[COMMAND_COUNT])(const struct invocation *invocation) = {
	[COMMAND_LAB] = lab_command,
	[COMMAND_REPLAY] = replay_command,
};

bool command_runs_in_engine(const char *word)
{
	for (size_t id = 0; id < COMMAND_COUNT; id++)
		if (runners[id] != NULL && strcmp(command_table[id].name, word) == 0)
			return true;
	return false;
}

static enum exit_status run_engine(struct client *client UNUSED,
				   const struct invocation *invocation)
{
	return runners[invocation->id](invocation);
}

int command_run_in_engine(const char *const *words, size_t count)
{
	struct client client = {.run_engine = run_engine, .out = stdout, .err = stderr};

	return (int)client_run(&client, words, count);
}
