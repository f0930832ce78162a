/* Where commands come from: the command line, a text, a file, a pipe or a terminal. */
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "client/editor.h"
#include "client/job.h"
#include "client/order.h"
#include "control/script.h"
#include "control/text_file.h"

#define DEPTH_MAX 16

struct origin {
	const char *name; /* NULL if the user needs no pointer to the line */
	unsigned int lines_before;
};

static bool is_shell(const struct order *order)
{
	return order->invocation.id == COMMAND_SHELL &&
	       !invocation_has(&order->invocation, OPTION_HELP);
}

static enum exit_status refuse_line(struct client *client, const struct order *order,
				    struct origin origin, unsigned int line, struct error *error)
{
	if (origin.name != NULL)
		error_prefix(error, "%s:%u", origin.name, origin.lines_before + line);
	return client_refuse(client, order, error->text);
}

/* Checks a statement, and unless `check_only` runs it. */
static enum exit_status run_statement(struct client *client, const struct statement *statement,
				      struct origin origin, bool check_only)
{
	enum exit_status status = EXIT_WORKED;
	struct order order;
	struct error error;

	if (!order_parse(&order, client, (const char *const *)statement->words, statement->count,
			 &error) ||
	    (is_shell(&order) && !error_set(&error, "this is the shell already")))
		status = refuse_line(client, &order, origin, statement->line, &error);
	else if (!check_only)
		status = client_obey(client, &order);
	invocation_release(&order.invocation);
	return status;
}

static enum exit_status run_script(struct client *client, const char *text, struct origin origin)
{
	enum exit_status status = EXIT_WORKED;
	struct script script;
	struct error error;

	if (!script_parse(&script, text, &error))
		status = refuse_line(client, &(struct order){0}, origin, script.line, &error);
	for (size_t i = 0; i < script.count && status == EXIT_WORKED; i++)
		status = run_statement(client, &script.statements[i], origin, true);

	size_t count = status == EXIT_WORKED ? script.count : 0;

	client->interrupted = false;
	for (size_t i = 0; i < count && !client->quit; i++) {
		enum exit_status last =
			client->interrupted
				? EXIT_FAILED
				: run_statement(client, &script.statements[i], origin, false);

		status = MAX(status, last);
	}
	script_release(&script);
	return status;
}

enum exit_status client_run_text(struct client *client, const char *text)
{
	char *copy = string_copy(text);

	text_file_tidy(copy);

	enum exit_status status = run_script(client, copy, (struct origin){0});

	free(copy);
	return status;
}

enum exit_status client_run_file(struct client *client, const char *path)
{
	struct error error;
	char *text = text_file_read(path, &error);

	if (text == NULL)
		return client_refuse(client, &(struct order){0}, error.text);

	enum exit_status status = run_script(client, text, (struct origin){.name = path});

	free(text);
	return status;
}

/* The next line, joined with those that continue it. NULL at the end. */
static char *read_lines(unsigned int *count)
{
	struct writer text = {0};
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		++*count;
		text_file_tidy(line);

		size_t length = strlen(line);

		write_bytes(&text, line, length);
		if (length < 2 || strcmp(line + length - 2, "\\\n") != 0)
			break;
	}
	free(line);
	if (text.length > 0)
		write_u8(&text, '\0');
	return (char *)text.data;
}

/* Each line runs as it comes, since a program may wait for one result before it sends more. */
static enum exit_status run_pipe(struct client *client)
{
	enum exit_status status = EXIT_WORKED;
	struct origin origin = {.name = "standard input"};
	unsigned int lines = 0;
	char *text;

	while (!client->quit && status != EXIT_USAGE && (text = read_lines(&lines)) != NULL) {
		enum exit_status last = run_script(client, text, origin);

		free(text);
		if (client->interrupted)
			return EXIT_FAILED;
		status = MAX(status, last);
		origin.lines_before = lines;
	}
	return status;
}

/* A person has seen each result, so the status is that of the last command, as in sh. */
static enum exit_status run_terminal(struct client *client, const char *prompt)
{
	enum exit_status status = EXIT_WORKED;
	struct editor *editor = editor_new(client, prompt);
	const char *line;

	while (!client->quit && (line = editor_read(editor)) != NULL)
		status = run_script(client, line, (struct origin){0});
	editor_free(editor);
	return status;
}

enum exit_status client_run_shell(struct client *client, const char *prompt)
{
	client->in_shell = true;
	return isatty(STDIN_FILENO) ? run_terminal(client, prompt) : run_pipe(client);
}

enum exit_status client_run_given(struct client *client, const struct invocation *invocation,
				  const char *file, const char *text)
{
	const struct client outer = *client;
	enum exit_status status;

	client->json |= invocation_has(invocation, OPTION_JSON);
	if (invocation_has(invocation, OPTION_SOCKET))
		client->socket = invocation->options[OPTION_SOCKET].text;
	if (client->depth++ == DEPTH_MAX) {
		status = client_refuse(client, &(struct order){0},
				       "command files load each other without end");
		client->interrupted = true;
	} else if (file != NULL && text != NULL) {
		status = client_refuse(client, &(struct order){0}, "give one -f or one -e");
	} else if (file != NULL) {
		status = client_run_file(client, file);
	} else {
		status = text != NULL ? client_run_text(client, text)
				      : client_run_shell(client, "weft> ");
	}
	client->json = outer.json;
	client->socket = outer.socket;
	client->depth = outer.depth;
	return status;
}

enum exit_status client_run(struct client *client, const char *const *words, size_t count)
{
	enum exit_status status;
	struct order order;
	struct error error;

	if (!order_parse(&order, client, words, count, &error)) {
		status = client_refuse(client, &order, error.text);
	} else if (is_shell(&order)) {
		const struct value *options = order.invocation.options;

		status = client_run_given(client, &order.invocation, options[OPTION_FILE].text,
					  options[OPTION_EXECUTE].text);
	} else {
		status = client_obey(client, &order);
	}
	invocation_release(&order.invocation);
	return status;
}
