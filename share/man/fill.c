/* Copies a manual page, with each line such as @COMMANDS@ filled in from the program's tables. */
#include <string.h>

#include "base/memory.h"
#include "control/help.h"
#include "pipeline/keys.h"

/* As one line of roff. What stands between backquotes is bold. */
static void print_text(const char *text)
{
	bool bold = false;

	fputs("\\&", stdout);
	for (; *text != '\0' && strcmp(text, " ") != 0; text++) {
		if (*text == '`')
			fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
		else if (*text == '-' || *text == '\\')
			fputs(*text == '-' ? "\\-" : "\\e", stdout);
		else
			putchar(*text);
	}
	putchar('\n');
}

/* What the program's own help functions print, gathered to be printed as roff. */
struct draft {
	FILE *file;
	char *text;
	size_t length;
};

static FILE *draft_open(struct draft *draft)
{
	draft->file = open_memstream(&draft->text, &draft->length);
	return draft->file;
}

static void draft_print(struct draft *draft)
{
	fclose(draft->file);
	print_text(draft->text);
	free(draft->text);
}

static void print_options(const struct command *command)
{
	for (enum option_id id = OPTION_NONE + 1; id < OPTION_COUNT; id++) {
		struct draft form;

		if (command == NULL ? !option_is_common(id)
				    : option_is_common(id) || !command_takes(command, id))
			continue;

		char *meaning = help_option_meaning(&option_table[id]);

		puts(".TP\n.B");
		help_option_form(draft_open(&form), &option_table[id]);
		draft_print(&form);
		print_text(meaning);
		free(meaning);
	}
}

static void print_commands(void)
{
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		char *description = help_description(&command_table[i]);
		struct draft synopsis;

		fputs(".SS ", stdout);
		help_synopsis(draft_open(&synopsis), &command_table[i]);
		draft_print(&synopsis);
		print_text(description);
		print_options(&command_table[i]);
		free(description);
	}
}

static void print_key(const struct key *key, bool as_flag)
{
	char *term = as_flag ? string_format("`--%s` %s", key->flag, key->type->form)
			     : string_format("`%s` = %s", key->name, key->type->form);
	struct draft meaning;

	puts(".TP");
	print_text(term);
	key_print_help(draft_open(&meaning), key);
	fputs(key->required && !as_flag ? "; required" : "", meaning.file);
	draft_print(&meaning);
	free(term);
}

static void print_keys(bool as_flags)
{
	for (const struct section_kind *kind = section_kinds; kind < section_kinds + SECTION_KINDS;
	     kind++) {
		if (!as_flags)
			printf(".SS [%s%s%s]\n", kind->name, kind->label != NULL ? " " : "",
			       kind->label != NULL ? kind->label : "");
		for (size_t i = 0; i < kind->key_count; i++)
			if (!as_flags || kind->keys[i].flag != NULL)
				print_key(&kind->keys[i], as_flags);
	}
}

int main(void)
{
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		if (strcmp(line, "@OPTIONS@\n") == 0)
			print_options(NULL);
		else if (strcmp(line, "@COMMANDS@\n") == 0)
			print_commands();
		else if (strcmp(line, "@FLAGS@\n") == 0)
			print_keys(true);
		else if (strcmp(line, "@KEYS@\n") == 0)
			print_keys(false);
		else
			fputs(line, stdout);
	}
	free(line);
	return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
