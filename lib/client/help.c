/* The `help` command, and --help. */
#include "control/help.h"

#include <stdlib.h>

#include "base/memory.h"
#include "client/jobs.h"
#include "control/lookup.h"

static bool write_help(struct job *job, FILE *out)
{
	const struct invocation *invocation = job->invocation;
	const struct value *words = &invocation->arguments[0];
	const struct command *command = invocation->id != COMMAND_HELP ? invocation->command : NULL;

	if (command == NULL && words->count == 1 && lookup_is_group(words->text)) {
		help_group(out, words->text, job->client->act != NULL);
		return true;
	}
	if (command == NULL && words->count > 0) {
		command = lookup_command(words->texts[0], words->count > 1 ? words->texts[1] : NULL,
					 &job->error);
		job->misused = command == NULL;
		if (job->misused)
			return false;
	}
	if (command != NULL)
		help_describe(out, command);
	else if (invocation_has(invocation, OPTION_MARKDOWN))
		help_markdown(out);
	else
		help_list(out, job->client->act != NULL);
	return true;
}

json_t *run_help(struct job *job)
{
	char *text;
	size_t length;
	FILE *out = string_stream_open(&text, &length);
	bool ok = write_help(job, out);

	string_stream_close(out, &text);

	json_t *result = ok ? json_pack("{ss}", "help", text) : NULL;

	free(text);
	return result;
}

void print_help(FILE *out, const json_t *result)
{
	fputs(json_get_text(result, "help"), out);
}
