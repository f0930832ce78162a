#include "control/help.h"

#include <string.h>

#include "base/macros.h"

#define LINE_WIDTH 80
#define HELP_COLUMN 28 /* where the descriptions of commands and options begin */

/* Breaks at spaces. The first line already holds `column` characters; the rest are indented. */
static void print_wrapped(FILE *out, const char *text, int column, int indent)
{
	for (const char *word = text; *word != '\0'; word += strspn(word, " ")) {
		int length = (int)strcspn(word, " ");

		if (word != text && column + 1 + length > LINE_WIDTH)
			column = fprintf(out, "\n%*s", indent, "") - 1;
		else if (word != text)
			column += fprintf(out, " ");
		column += fprintf(out, "%.*s", length, word);
		word += length;
	}
	fputc('\n', out);
}

/* Finishes a line whose term has taken `column` characters. */
static void print_definition(FILE *out, int column, const char *text)
{
	if (column > HELP_COLUMN - 2) {
		fputc('\n', out);
		column = 0;
	}
	fprintf(out, "%*s", HELP_COLUMN - column, "");
	print_wrapped(out, text, HELP_COLUMN, HELP_COLUMN);
}

static int print_synopsis(FILE *out, const struct command *command)
{
	int width = fprintf(out, "%s", command->name);

	for (size_t i = 0; i < command_argument_count(command); i++) {
		const struct parameter *argument = &command->arguments[i];

		width += fprintf(out, argument->optional ? " [%s%s]" : " %s%s",
				 argument->placeholder, argument->repeats ? "..." : "");
	}
	return width;
}

static int print_option_form(FILE *out, const struct parameter *option)
{
	int width = option->letter != '\0' ? fprintf(out, "-%c, ", option->letter) : 0;

	width += fprintf(out, "--%s", option->name);
	return width + (option->placeholder != NULL ? fprintf(out, " %s", option->placeholder) : 0);
}

static void print_option(FILE *out, const struct parameter *option, bool markdown)
{
	char meaning[256];

	if (option->preset != NULL)
		snprintf(meaning, sizeof(meaning), "%s (default %s)", option->help, option->preset);
	else
		snprintf(meaning, sizeof(meaning), "%s%s", option->help,
			 option->repeats ? " (repeats)" : "");

	int column = fprintf(out, "%s", markdown ? "| `" : "  ");

	column += print_option_form(out, option);
	if (markdown)
		fprintf(out, "` | %s |\n", meaning);
	else
		print_definition(out, column, meaning);
}

/* A command's own options, or with NULL the common ones. */
static void print_options(FILE *out, const struct command *command, bool markdown)
{
	if (command != NULL && command->options[0] == OPTION_NONE)
		return;
	fputs(markdown ? "\n| option | meaning |\n|---|---|\n" : "\n", out);
	for (enum option_id id = OPTION_NONE + 1; id < OPTION_COUNT; id++)
		if (option_is_common(id) ? command == NULL
					 : command != NULL && command_takes(command, id))
			print_option(out, &option_table[id], markdown);
}

void help_list(FILE *out, bool in_lab)
{
	fprintf(out, "usage: %s COMMAND [OPTION...]\n\n", in_lab ? "[on NODE]" : "weft");
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		const struct command *command = &command_table[i];

		if (command->place == (in_lab ? PLACE_ENGINE : PLACE_LAB))
			continue;

		int column = fprintf(out, "  ");

		print_definition(out, column + print_synopsis(out, command), command->summary);
	}
	print_options(out, NULL, false);
	if (!in_lab)
		fputs("\nweft --version prints the version.\n"
		      "Exit status: 0 if all of it worked, 1 if some or all failed, 2 for bad "
		      "usage.\n",
		      out);
}

void help_usage(FILE *out, const struct command *command)
{
	fputs(command->place == PLACE_LAB ? "usage: " : "usage: weft ", out);
	print_synopsis(out, command);
	fputs(command->options[0] != OPTION_NONE ? " [OPTION...]\n" : "\n", out);
}

static void print_description(FILE *out, const struct command *command)
{
	char text[1024];

	snprintf(text, sizeof(text), "%c%s%s. %s", command->summary[0] - 'a' + 'A',
		 command->summary + 1, command->place == PLACE_LAB ? ", in the lab" : "",
		 command->details != NULL ? command->details : "");
	fputc('\n', out);
	print_wrapped(out, text, 0, 0);
}

void help_describe(FILE *out, const struct command *command)
{
	help_usage(out, command);
	print_description(out, command);
	print_options(out, command, false);
	print_options(out, NULL, false);
}

void help_markdown(FILE *out)
{
	fputs("## Options of every command\n", out);
	print_options(out, NULL, true);
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		fputs("\n## `", out);
		print_synopsis(out, &command_table[i]);
		fputs("`\n", out);
		print_description(out, &command_table[i]);
		print_options(out, &command_table[i], true);
	}
}
