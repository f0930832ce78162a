#include "control/script.h"

#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"

#define BLANKS " \t"
#define ENDS ";\n"

/* From an opening quote to just past the closing one, or NULL if that is not on the line. */
static const char *read_quoted(const char *at, struct writer *word)
{
	char quote = *at++;

	for (; *at != quote; at++) {
		if (*at == '\0' || *at == '\n')
			return NULL;
		if (quote == '"' && *at == '\\' && (at[1] == '"' || at[1] == '\\'))
			at++;
		write_bytes(word, at, 1);
	}
	return at + 1;
}

static bool continues_line(const char *at)
{
	return at[0] == '\\' && at[1] == '\n';
}

/* What word processors put for a blank or an opening quote. It would become part of a name. */
static bool is_typographic(const char *at, bool starts_word)
{
	return strncmp(at, "\u00a0", 2) == 0 ||
	       (starts_word && (strncmp(at, "\u201c", 3) == 0 || strncmp(at, "\u2018", 3) == 0));
}

static const char *read_word(const char *at, struct statement *statement, struct error *error)
{
	struct writer word = {0};

	while (at != NULL && *at != '\0' && !strchr(BLANKS ENDS, *at) && !continues_line(at)) {
		if (*at == '"' || *at == '\'') {
			at = read_quoted(at, &word);
			if (at == NULL)
				error_set(error, "a quote is not closed");
		} else if (is_typographic(at, word.length == 0)) {
			at = NULL;
			error_set(error, "a word has a curly quote or a no-break space; "
					 "retype it, or put it in plain quotes");
		} else {
			at += *at == '\\' && at[1] != '\0';
			write_bytes(&word, at++, 1);
		}
	}
	write_u8(&word, '\0');
	RESERVE(statement->words, statement->capacity, statement->count + 1);
	statement->words[statement->count++] = (char *)word.data;
	return at;
}

static struct statement *add_statement(struct script *script)
{
	RESERVE(script->statements, script->capacity, script->count + 1);
	script->statements[script->count] = (struct statement){.line = script->line};
	return &script->statements[script->count++];
}

bool script_parse(struct script *script, const char *text, struct error *error)
{
	struct statement *statement = NULL;

	*script = (struct script){.line = 1};
	for (const char *at = text; *(at += strspn(at, BLANKS)) != '\0';) {
		if (*at == '#') {
			at += strcspn(at, "\n");
		} else if (continues_line(at)) {
			script->line++;
			at += 2;
		} else if (strchr(ENDS, *at) != NULL) {
			script->line += *at++ == '\n';
			statement = NULL;
		} else {
			statement = statement != NULL ? statement : add_statement(script);
			at = read_word(at, statement, error);
			if (at == NULL)
				return false;
		}
	}
	return true;
}

void script_release(struct script *script)
{
	for (size_t i = 0; i < script->count; i++) {
		for (size_t j = 0; j < script->statements[i].count; j++)
			free(script->statements[i].words[j]);
		free(script->statements[i].words);
	}
	free(script->statements);
}
