#include "control/help.h"

#include <string.h>

#include "base/memory.h"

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

int help_synopsis(FILE *out, const struct command *command)
{
	int width = fprintf(out, "%s", command->name);

	for (size_t i = 0; i < command_argument_count(command); i++) {
		const struct parameter *argument = &command->arguments[i];

		width += fprintf(out, argument->optional ? " [%s%s]" : " %s%s",
				 argument->placeholder, argument->repeats ? "..." : "");
	}
	return width;
}

int help_option_form(FILE *out, const struct parameter *option)
{
	int width = option->letter != '\0' ? fprintf(out, "-%c, ", option->letter) : 0;

	width += fprintf(out, "--%s", option->name);
	return width + (option->placeholder != NULL ? fprintf(out, " %s", option->placeholder) : 0);
}

char *help_option_meaning(const struct parameter *option)
{
	if (option->preset != NULL)
		return string_format("%s (default %s)", option->help, option->preset);
	return string_format("%s%s", option->help, option->repeats ? " (repeats)" : "");
}

void help_define(FILE *out, const char *term, const char *meaning)
{
	print_definition(out, fprintf(out, "  %s", term), meaning);
}

static void print_option(FILE *out, const struct parameter *option, bool markdown)
{
	char *meaning = help_option_meaning(option);
	int column = fprintf(out, "%s", markdown ? "| `" : "  ");

	column += help_option_form(out, option);
	if (markdown)
		fprintf(out, "` | %s |\n", meaning);
	else
		print_definition(out, column, meaning);
	free(meaning);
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

void help_group(FILE *out, const char *prefix, bool in_lab)
{
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		const struct command *command = &command_table[i];

		if (command->place == (in_lab ? PLACE_ENGINE : PLACE_LAB) ||
		    strncasecmp(command->name, prefix, strlen(prefix)) != 0)
			continue;

		int column = fprintf(out, "  ");

		print_definition(out, column + help_synopsis(out, command), command->summary);
	}
}

void help_list(FILE *out, bool in_lab)
{
	fprintf(out, "usage: %s COMMAND [OPTION...]\n\n", in_lab ? "[on NODE]" : "weft");
	help_group(out, "", in_lab);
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
	help_synopsis(out, command);
	fputs(command->options[0] != OPTION_NONE ? " [OPTION...]\n" : "\n", out);
}

char *help_description(const struct command *command)
{
	return string_format("%c%s%s. %s", command->summary[0] - 'a' + 'A', command->summary + 1,
			     command->place == PLACE_LAB ? ", in the lab" : "",
			     command->details != NULL ? command->details : "");
}

static void print_description(FILE *out, const struct command *command)
{
	char *text = help_description(command);

	fputc('\n', out);
	print_wrapped(out, text, 0, 0);
	free(text);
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
		help_synopsis(out, &command_table[i]);
		fputs("`\n", out);
		print_description(out, &command_table[i]);
		print_options(out, &command_table[i], true);
	}
}
