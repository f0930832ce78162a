#include "control/lookup.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

/* The part of a command's name after `first` and its space, or NULL if it begins otherwise. */
static const char *name_after(const struct command *command, const char *first)
{
	size_t length = strcspn(command->name, " ");

	if (length != strlen(first) || strncasecmp(command->name, first, length) != 0)
		return NULL;
	return command->name + length + (command->name[length] == ' ');
}

bool lookup_is_group(const char *word)
{
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		const char *rest = name_after(&command_table[i], word);

		if (rest != NULL)
			return *rest != '\0';
	}
	return false;
}

/* Looks among first words, and among second ones: "nodes" suggests "show nodes". */
static void explain_first(const char *first, struct error *error)
{
	char *words[COMMAND_COUNT];
	const char *meant = NULL;

	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		const char *name = command_table[i].name;
		int length = (int)strcspn(name, " ");

		words[i] = string_format("%.*s", length, name);
		if (meant == NULL && name[length] == ' ' &&
		    strcasecmp(name + length + 1, first) == 0)
			meant = name;
	}
	if (meant == NULL)
		meant = text_nearest(first, (const char *const *)words, COMMAND_COUNT);
	if (meant != NULL)
		error_set(error, "no command \"%s\"; did you mean \"%s\"?", first, meant);
	else
		error_set(error, "no command \"%s\"; \"help\" lists them", first);
	for (size_t i = 0; i < COMMAND_COUNT; i++)
		free(words[i]);
}

static void explain_second(const char *first, const char *second, const char *const *choices,
			   size_t count, struct error *error)
{
	const char *meant = second != NULL ? text_nearest(second, choices, count) : NULL;

	if (meant != NULL) {
		error_set(error, "no command \"%s %s\"; did you mean \"%s %s\"?", first, second,
			  first, meant);
		return;
	}
	error_set(error, "\"%s\" is followed by %s", first, choices[0]);
	for (size_t i = 1; i < count; i++)
		error_set(error, "%s%s%s", error->text, i + 1 < count ? ", " : " or ", choices[i]);
}

const struct command *lookup_command(const char *first, const char *second, struct error *error)
{
	const char *choices[COMMAND_COUNT];
	size_t count = 0;

	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		const char *rest = name_after(&command_table[i], first);

		if (rest == NULL)
			continue;
		if (*rest == '\0' || (second != NULL && strcasecmp(rest, second) == 0))
			return &command_table[i];
		choices[count++] = rest;
	}
	if (count == 0)
		explain_first(first, error);
	else
		explain_second(first, second, choices, count, error);
	return NULL;
}

enum option_id lookup_option(const struct command *command, const char *word, size_t length,
			     struct error *error)
{
	const char *names[OPTION_COUNT];
	size_t count = 0;
	bool is_long = word[1] == '-';
	const char *name = word + 1 + is_long;
	char typed[64];

	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(name, "="), name);
	for (enum option_id id = OPTION_NONE + 1; id < OPTION_COUNT; id++) {
		const struct parameter *option = &option_table[id];

		if (command != NULL ? !command_takes(command, id) : !option_is_common(id))
			continue;
		if (is_long ? strcmp(option->name, typed) == 0 : option->letter == word[1])
			return id;
		names[count++] = option->name;
	}

	const char *meant = text_nearest(typed, names, count);

	error_set(error, "no option %.*s", is_long ? (int)length : (int)sizeof(typed), word);
	if (meant != NULL)
		error_set(error, "%s; did you mean --%s?", error->text, meant);
	else if (command == NULL)
		error_set(error, "%s before the command", error->text);
	return OPTION_NONE;
}
