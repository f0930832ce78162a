#include "control/invocation.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "control/lookup.h"
#include "control/size_list.h"

/* Goes through the words once, sorting them into options and the rest. */
struct parser {
	struct invocation *invocation;
	size_t next;
	bool options_ended;
	struct error *error;
};

static void value_add(struct value *value, const char *text)
{
	RESERVE(value->texts, value->capacity, value->count + 1);
	value->texts[value->count++] = text;
	value->text = text;
}

static bool check_bounds(const struct parameter *parameter, const struct value *value,
			 struct quantity (*format)(uint64_t), struct error *error)
{
	if (value->number < parameter->low)
		return error_set(error, "\"%s\" is less than %s", value->text,
				 format(parameter->low).text);
	if (parameter->high != 0 && value->number > parameter->high)
		return error_set(error, "\"%s\" is more than %s", value->text,
				 format(parameter->high).text);
	return true;
}

static bool choose(const char *const *choices, struct value *value, struct error *error)
{
	size_t count = 0;

	for (; choices[count] != NULL; count++) {
		value->number = count;
		if (strcasecmp(choices[count], value->text) == 0)
			return true;
	}

	const char *meant = text_nearest(value->text, choices, count);

	error_set(error, "\"%s\" is none of these", value->text);
	return meant != NULL && error_set(error, "%s; did you mean \"%s\"?", error->text, meant);
}

static bool convert(const struct parameter *parameter, struct value *value, struct error *error)
{
	const char *text = value->text;

	switch (parameter->kind) {
	case VALUE_FLAG:
	case VALUE_TEXT:
	case VALUE_COMMAND:
		return true;
	case VALUE_CHOICE:
		return choose(parameter->choices, value, error);
	case VALUE_PORT:
	case VALUE_PATH:
	case VALUE_NODES:
		/* An unset shell variable must not turn "--to $NODES" into every node. */
		return text[0] != '\0' || error_set(error, "it is empty");
	case VALUE_NODE:
		return text_check_node_name(text, error);
	case VALUE_COUNT:
		return parse_count(text, parameter->low,
				   parameter->high != 0 ? parameter->high : UINT64_MAX,
				   &value->number, error);
	case VALUE_SIZES:
		return size_list_parse(&(struct size_list){0}, text, error);
	case VALUE_SIZE:
		return parse_size(text, &value->number, error) &&
		       check_bounds(parameter, value, format_size, error);
	case VALUE_RATE:
		return parse_rate(text, &value->number, error) &&
		       check_bounds(parameter, value, format_rate, error);
	case VALUE_DURATION:
		return parse_duration(text, &value->number, error) &&
		       check_bounds(parameter, value, format_duration, error);
	case VALUE_PERCENT:
		return parse_percent(text, &value->fraction, error);
	}
	return true;
}

static const char *next_word(struct parser *parser)
{
	const struct invocation *invocation = parser->invocation;

	return parser->next < invocation->word_count ? invocation->words[parser->next++] : NULL;
}

/* Takes --name VALUE, --name=VALUE, -n VALUE or -nVALUE. */
static bool parse_option(struct parser *parser, const char *word)
{
	bool is_long = word[1] == '-';
	size_t length = is_long ? strcspn(word, "=") : 2;
	const char *text = word[length] == '\0' ? NULL : word + length + is_long;
	enum option_id id = lookup_option(parser->invocation->command, word, length, parser->error);

	if (id == OPTION_NONE)
		return false;

	const struct parameter *option = &option_table[id];
	struct value *value = &parser->invocation->options[id];

	if (option->kind == VALUE_FLAG) {
		value_add(value, "");
		return text == NULL ||
		       error_set(parser->error, "--%s takes no value", option->name);
	}
	if (text == NULL) {
		text = next_word(parser);
		if (text == NULL || strncmp(text, "--", 2) == 0)
			return error_set(parser->error, "--%s needs a value: --%s %s", option->name,
					 option->name, option->placeholder);
	}
	if (value->count > 0 && !option->repeats)
		return error_set(parser->error, "--%s is given twice", option->name);
	value_add(value, text);
	return convert(option, value, parser->error) ||
	       error_prefix(parser->error, "--%s", option->name);
}

/* Parses options up to the next other word. That is NULL at the end. */
static bool next_operand(struct parser *parser, const char **operand)
{
	while ((*operand = next_word(parser)) != NULL) {
		const char *word = *operand;

		if (parser->options_ended || word[0] != '-' || word[1] == '\0' ||
		    isdigit((unsigned char)word[1]))
			break;
		if (strcmp(word, "--") == 0)
			parser->options_ended = true;
		else if (!parse_option(parser, word))
			return false;
	}
	return true;
}

/* As in "weft -f FILE". */
static bool begins_with_shell_option(const struct invocation *invocation)
{
	for (size_t i = 0; i < invocation->word_count && invocation->words[i][0] == '-'; i++) {
		const char *word = invocation->words[i];
		enum option_id id =
			lookup_option(&command_table[COMMAND_SHELL], word, 0, &(struct error){0});

		if (!option_is_common(id))
			return id != OPTION_NONE;
		i += option_table[id].kind != VALUE_FLAG && strchr(word, '=') == NULL;
	}
	return false;
}

static bool parse_name(struct parser *parser)
{
	struct invocation *invocation = parser->invocation;
	const char *first = NULL;
	const char *second = NULL;

	if (!begins_with_shell_option(invocation) && !next_operand(parser, &first))
		return false;
	if (first != NULL && lookup_is_group(first) && !next_operand(parser, &second))
		return false;
	if (invocation_has(invocation, OPTION_HELP) &&
	    (first == NULL || (lookup_is_group(first) && second == NULL)))
		first = "help";
	if (first == NULL)
		first = "shell";
	else if (strcmp(first, "?") == 0)
		first = "help";
	else if (strcasecmp(first, "exit") == 0)
		first = "quit";
	invocation->command = lookup_command(first, second, parser->error);
	if (invocation->command == NULL)
		return false;
	invocation->id = (enum command_id)(invocation->command - command_table);
	return true;
}

/* The argument that repeats takes the operands that the others leave. */
static bool assign_arguments(struct invocation *invocation, const struct value *operands,
			     struct error *error)
{
	const struct command *command = invocation->command;
	size_t count = command_argument_count(command);
	size_t next = 0;

	for (size_t i = 0; i < count; i++) {
		const struct parameter *argument = &command->arguments[i];
		struct value *value = &invocation->arguments[i];

		if (next == operands->count)
			return argument->optional ||
			       error_set(error, "%s is missing", argument->placeholder);
		do {
			value_add(value, operands->texts[next++]);
			if (!convert(argument, value, error))
				return error_prefix(error, "%s", argument->placeholder);
		} while (argument->repeats && operands->count - next >= count - i);
	}
	return next == operands->count ||
	       error_set(error, "\"%s\" is one argument too many", operands->texts[next]);
}

static void apply_presets(struct invocation *invocation)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		struct value *value = &invocation->options[id];
		struct error unused;

		if (value->count == 0 && option_table[id].preset != NULL &&
		    command_takes(invocation->command, id)) {
			value->text = option_table[id].preset;
			convert(&option_table[id], value, &unused);
		}
	}
}

static bool parse_rest(struct parser *parser)
{
	struct invocation *invocation = parser->invocation;
	struct value operands = {0};
	const char *operand;
	bool ok;

	while ((ok = next_operand(parser, &operand)) && operand != NULL)
		value_add(&operands, operand);
	if (ok && !invocation_has(invocation, OPTION_HELP))
		ok = assign_arguments(invocation, &operands, parser->error);
	free(operands.texts);
	apply_presets(invocation);
	return ok;
}

bool invocation_parse(struct invocation *invocation, const char *const *words, size_t count,
		      struct error *error)
{
	struct parser parser = {.invocation = invocation, .error = error};

	*invocation = (struct invocation){.words = NEW_ARRAY(char *, count), .word_count = count};
	for (size_t i = 0; i < count; i++)
		invocation->words[i] = string_copy(words[i]);
	return parse_name(&parser) && parse_rest(&parser);
}

void invocation_release(struct invocation *invocation)
{
	for (size_t i = 0; i < invocation->word_count; i++)
		free(invocation->words[i]);
	free(invocation->words);
	for (size_t i = 0; i < COMMAND_ARGUMENTS_MAX; i++)
		free(invocation->arguments[i].texts);
	for (size_t i = 0; i < OPTION_COUNT; i++)
		free(invocation->options[i].texts);
}
