#include "client/editor.h"

#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "client/complete.h"
#include "client/history.h"
#include "control/help.h"
#include "control/interrupt.h"

#define LIST_COLUMNS 80
#define LISTED_MAX 200 /* more would scroll out of sight */

struct editor {
	struct client *client;
	EditLine *line;
	History *history;
	FILE *terminal;
	char *prompt;
	struct writer text;
	bool continued; /* the line before ended in '\' */
};

static struct editor *editor_of(EditLine *line)
{
	struct editor *editor;

	el_get(line, EL_CLIENTDATA, &editor);
	return editor;
}

static const char *current_prompt(EditLine *line)
{
	return editor_of(line)->continued ? "> " : editor_of(line)->prompt;
}

static void complete_at_cursor(struct editor *editor, struct completion *completion)
{
	const LineInfo *info = el_line(editor->line);
	char *before = string_format("%.*s%.*s", (int)editor->text.length,
				     editor->continued ? (char *)editor->text.data : "",
				     (int)(info->cursor - info->buffer), info->buffer);

	completion_find(completion, editor->client, before);
	free(before);
}

static void list_words(FILE *out, const struct completion *completion)
{
	size_t count = MIN(completion->count, LISTED_MAX);
	size_t width = 0;

	for (size_t i = 0; i < count; i++)
		width = MAX(width, strlen(completion->candidates[i].word) + 2);

	size_t across = MAX(LIST_COLUMNS / MAX(width, 1), 1);

	for (size_t i = 0; i < count; i++) {
		if ((i + 1) % across == 0 || i + 1 == count)
			fprintf(out, "%s\n", completion->candidates[i].word);
		else
			fprintf(out, "%-*s", (int)width, completion->candidates[i].word);
	}
	if (count < completion->count)
		fprintf(out, "and %zu more\n", completion->count - count);
}

/* The candidates are sorted, so the first and the last differ soonest. */
static size_t common_length(const struct completion *completion)
{
	const char *first = completion->candidates[0].word;
	const char *last = completion->candidates[completion->count - 1].word;
	size_t length = 0;

	while (first[length] != '\0' && first[length] == last[length])
		length++;
	/* Not inside a character of UTF-8. */
	while (length > 0 && (first[length] & 0xc0) == 0x80)
		length--;
	return length;
}

static unsigned char extend_word(struct editor *editor, const struct completion *completion)
{
	const struct candidate *first = &completion->candidates[0];
	size_t typed = strlen(completion->typed);
	size_t common = MAX(common_length(completion), typed);

	if (common == typed && completion->count > 1) {
		fputc('\n', editor->terminal);
		list_words(editor->terminal, completion);
		return CC_REDISPLAY;
	}

	char *rest = completion_escape(first->word + typed, common - typed, completion->quote);

	el_insertstr(editor->line, rest);
	if (completion->count == 1 && !first->unfinished) {
		el_insertstr(editor->line, (const char[]){completion->quote, '\0'});
		el_insertstr(editor->line, " ");
	}
	free(rest);
	return CC_REFRESH;
}

static unsigned char press_tab(EditLine *line, int key UNUSED)
{
	struct completion completion;

	complete_at_cursor(editor_of(line), &completion);

	unsigned char action =
		completion.count > 0 ? extend_word(editor_of(line), &completion) : CC_REFRESH_BEEP;

	completion_release(&completion);
	return action;
}

static void explain(FILE *out, const struct completion *completion)
{
	fputs("?\n", out);
	if (completion->command == NULL && completion->count > 0 &&
	    completion->candidates[0].help != NULL) {
		for (size_t i = 0; i < completion->count; i++)
			help_define(out, completion->candidates[i].word,
				    completion->candidates[i].help);
		return;
	}
	if (completion->command != NULL)
		help_describe(out, completion->command);
	if (completion->count > 0 && completion->candidates[0].help == NULL) {
		fputc('\n', out);
		list_words(out, completion);
	}
}

/* Inside an argument, a quote or a comment, it is a character like any other. */
static unsigned char press_question_mark(EditLine *line, int key UNUSED)
{
	struct completion completion;

	complete_at_cursor(editor_of(line), &completion);

	bool asks = completion.typed != NULL && completion.quote == '\0' &&
		    (completion.typed[0] == '\0' ||
		     (completion.command == NULL && completion.count > 0));

	if (asks)
		explain(editor_of(line)->terminal, &completion);
	else
		el_insertstr(line, "?");
	completion_release(&completion);
	return asks ? CC_REDISPLAY : CC_REFRESH;
}

struct editor *editor_new(struct client *client, const char *prompt)
{
	struct editor *editor = NEW(struct editor);

	/* In the C locale, libedit would drop every letter beyond ASCII from a file's name. */
	setlocale(LC_CTYPE, "C.UTF-8");
	editor->client = client;
	editor->terminal = isatty(fileno(client->out)) ? client->out : client->err;
	editor->prompt = string_copy(prompt);
	editor->history = history_open();
	editor->line = el_init("weft", stdin, editor->terminal, client->err);
	el_set(editor->line, EL_CLIENTDATA, editor);
	el_set(editor->line, EL_PROMPT, current_prompt);
	el_set(editor->line, EL_EDITOR, "emacs");
	el_set(editor->line, EL_SIGNAL, 1);
	el_set(editor->line, EL_HIST, history, editor->history);
	el_set(editor->line, EL_ADDFN, "weft-complete", "complete the word", press_tab);
	el_set(editor->line, EL_ADDFN, "weft-explain", "list what may follow", press_question_mark);
	el_set(editor->line, EL_BIND, "^I", "weft-complete", NULL);
	el_set(editor->line, EL_BIND, "?", "weft-explain", NULL);
	el_set(editor->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
	el_set(editor->line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
	el_set(editor->line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
	el_source(editor->line, NULL);
	return editor;
}

/* Adds a line to the text, which Ctrl-C empties instead. False at the end of the input. */
static bool read_line(struct editor *editor)
{
	int count;

	interrupt_catch();

	const char *line = el_gets(editor->line, &count);
	bool abandoned = interrupt_release();

	if (line == NULL) {
		fputc('\n', editor->terminal);
		editor->text.length = 0;
		editor->continued = false;
		return abandoned;
	}

	size_t length = strcspn(line, "\n");

	editor->continued = length > 0 && line[length - 1] == '\\';
	if (strspn(line, " \t") < length)
		write_bytes(&editor->text, line, length);
	if (editor->continued)
		editor->text.data[editor->text.length - 1] = ' ';
	return true;
}

const char *editor_read(struct editor *editor)
{
	editor->text.length = 0;
	while (editor->text.length == 0 || editor->continued)
		if (!read_line(editor))
			return NULL;
	write_u8(&editor->text, '\0');
	history_keep(editor->history, (const char *)editor->text.data);
	return (const char *)editor->text.data;
}

void editor_free(struct editor *editor)
{
	el_end(editor->line);
	history_end(editor->history);
	free(editor->text.data);
	free(editor->prompt);
	free(editor);
}
