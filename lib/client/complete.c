#include "client/complete.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "client/jobs.h"
#include "control/lookup.h"
#include "control/script.h"

#define CURSOR "\x01" /* makes a word of its own after a space, and else ends the last one */
#define SPECIAL " \t;#'\"\\$`&|<>()*?[]{}!"

/* What the words before the last one have settled. */
struct position {
	struct completion *completion;
	struct job job;		      /* for asking the node */
	struct invocation invocation; /* holds only --socket */
	const char *group;	      /* the first of a command's two words */
	const char *last_operand;
	size_t operands;
	enum option_id wanting; /* an option whose value comes next */
	bool wants_node;	/* after "on" */
	bool options_ended;
	bool lost; /* the command is unknown */
};

void completion_offer(struct completion *completion, char *word, const char *help, bool unfinished)
{
	if (strncmp(word, completion->typed, strlen(completion->typed)) != 0) {
		free(word);
		return;
	}
	RESERVE(completion->candidates, completion->capacity, completion->count + 1);
	completion->candidates[completion->count++] = (struct candidate){word, help, unfinished};
}

static void offer_commands(struct position *position, const char *group)
{
	bool in_lab = position->job.client->act != NULL;

	for (const struct command *command = command_table; command < command_table + COMMAND_COUNT;
	     command++) {
		const char *name = command->name;
		int length = (int)strcspn(name, " ");
		bool alone = name[length] == '\0';

		if (command->place == (in_lab ? PLACE_ENGINE : PLACE_LAB))
			continue;
		if (group == NULL)
			completion_offer(position->completion, string_format("%.*s", length, name),
					 alone ? command->summary : "...", false);
		else if (!alone && strncasecmp(name, group, length) == 0 && group[length] == '\0')
			completion_offer(position->completion, string_copy(name + length + 1),
					 command->summary, false);
	}
}

static void offer_options(struct completion *completion)
{
	for (enum option_id id = OPTION_NONE + 1; id < OPTION_COUNT; id++)
		if (completion->command != NULL ? command_takes(completion->command, id)
						: option_is_common(id))
			completion_offer(completion, string_format("--%s", option_table[id].name),
					 option_table[id].help, false);
}

/* The names in `show nodes` or `show ports`. Without a daemon there are none. */
static void offer_names(struct position *position, const char *list, size_t lead, const char *tail)
{
	struct completion *completion = position->completion;
	json_t *result = job_query(&position->job, "show", list);
	const json_t *row;
	size_t i;

	json_array_foreach(json_object_get(result, list), i, row)
		completion_offer(completion,
				 string_format("%.*s%s%s", (int)lead, completion->typed,
					       json_get_text(row, "name"), tail),
				 NULL, tail[0] != '\0');
	json_decref(result);
}

static void offer_node_list(struct position *position, size_t lead)
{
	const char *typed = position->completion->typed;
	const char *comma = strrchr(typed + lead, ',');

	lead = comma != NULL ? (size_t)(comma + 1 - typed) : lead;
	if (typed[lead] == '@')
		completion_offer_paths(position->completion, lead + 1);
	else
		offer_names(position, "nodes", lead, "");
}

static void offer_values(struct position *position, const struct parameter *parameter, size_t lead)
{
	struct completion *completion = position->completion;

	switch (parameter->kind) {
	case VALUE_CHOICE:
		for (const char *const *choice = parameter->choices; *choice != NULL; choice++)
			completion_offer(
				completion,
				string_format("%.*s%s", (int)lead, completion->typed, *choice),
				NULL, false);
		break;
	case VALUE_COMMAND:
		offer_commands(position, position->last_operand);
		break;
	case VALUE_PORT:
		offer_names(position, "ports", lead, "");
		if (parameter->takes_all)
			completion_offer(completion, string_copy("all"), NULL, false);
		break;
	case VALUE_PATH:
		completion_offer_paths(completion, lead);
		break;
	case VALUE_NODE:
		offer_names(position, "nodes", lead, "");
		break;
	case VALUE_NODES:
		offer_node_list(position, lead);
		break;
	default:
		break;
	}
}

static void offer_operands(struct position *position)
{
	const struct command *command = position->completion->command;
	size_t count = command_argument_count(command);
	size_t index = 0;

	while (index < count && index < position->operands && !command->arguments[index].repeats)
		index++;
	if (index == count) {
		offer_options(position->completion);
		return;
	}
	offer_values(position, &command->arguments[index], 0);
	if (command == &command_table[COMMAND_COPY])
		offer_names(position, "nodes", 0, ":");
}

static enum option_id option_of(const struct position *position, const char *word)
{
	return lookup_option(position->completion->command, word, 0, &(struct error){0});
}

static void offer(struct position *position)
{
	struct completion *completion = position->completion;
	const char *typed = completion->typed;
	const char *equals = strchr(typed, '=');
	bool is_option = typed[0] == '-' && !position->options_ended;

	if (position->wants_node) {
		offer_names(position, "nodes", 0, "");
	} else if (position->wanting != OPTION_NONE) {
		offer_values(position, &option_table[position->wanting], 0);
	} else if (is_option && equals != NULL) {
		offer_values(position, &option_table[option_of(position, typed)],
			     equals + 1 - typed);
	} else if (is_option) {
		offer_options(completion);
	} else if (completion->command != NULL) {
		offer_operands(position);
	} else {
		offer_commands(position, position->group);
		if (position->job.client->act != NULL && position->group == NULL &&
		    position->job.node == NULL)
			completion_offer(completion, string_copy("on"), "use another node", false);
	}
}

static void pass_name(struct position *position, const char *word)
{
	const char *first = position->group != NULL ? position->group : word;

	if (position->group == NULL && strcasecmp(word, "on") == 0) {
		position->wants_node = true;
	} else if (position->group == NULL && lookup_is_group(word)) {
		position->group = word;
	} else {
		position->completion->command = lookup_command(first, word, &(struct error){0});
		position->lost = position->completion->command == NULL;
	}
}

static void pass_word(struct position *position, const char *word)
{
	if (position->wants_node) {
		position->job.node = word;
		position->wants_node = false;
	} else if (position->wanting != OPTION_NONE) {
		position->invocation.options[position->wanting].text = word;
		position->wanting = OPTION_NONE;
	} else if (!position->options_ended && word[0] == '-' && word[1] != '\0') {
		enum option_id id = option_of(position, word);

		position->options_ended = strcmp(word, "--") == 0;
		if (option_table[id].kind != VALUE_FLAG && strchr(word, '=') == NULL)
			position->wanting = id;
	} else if (position->completion->command == NULL) {
		pass_name(position, word);
	} else {
		position->last_operand = word;
		position->operands++;
	}
}

/* Closes a quote that is open. Returns the statement at the cursor, or NULL inside a comment. */
static struct statement *split(struct script *script, const char *line, char *quote)
{
	static const char *const closers[] = {"", "\"", "'"};
	bool parsed = false;

	for (size_t i = 0; i < ARRAY_SIZE(closers) && !parsed; i++) {
		char *text = string_format("%s" CURSOR "%s", line, closers[i]);

		script_release(script);
		parsed = script_parse(script, text, &(struct error){0});
		*quote = closers[i][0];
		free(text);
	}

	struct statement *last = script->count > 0 ? &script->statements[script->count - 1] : NULL;

	return parsed && last != NULL && strstr(last->words[last->count - 1], CURSOR) ? last : NULL;
}

static int compare_candidates(const void *a, const void *b)
{
	return strcmp(((const struct candidate *)a)->word, ((const struct candidate *)b)->word);
}

static void sort_uniquely(struct completion *completion)
{
	struct candidate *candidates = completion->candidates;
	size_t kept = 1;

	if (completion->count == 0)
		return;
	qsort(candidates, completion->count, sizeof(*candidates), compare_candidates);
	for (size_t i = 1; i < completion->count; i++) {
		if (compare_candidates(&candidates[kept - 1], &candidates[i]) != 0)
			candidates[kept++] = candidates[i];
		else
			free(candidates[i].word);
	}
	completion->count = kept;
}

void completion_find(struct completion *completion, struct client *client, const char *line)
{
	struct position position = {.completion = completion, .job.client = client};
	struct script script = {0};

	*completion = (struct completion){0};
	position.job.invocation = &position.invocation;

	const struct statement *statement = split(&script, line, &completion->quote);

	if (statement != NULL) {
		size_t last = statement->count - 1;

		completion->typed = string_copy(statement->words[last]);
		completion->typed[strcspn(completion->typed, CURSOR)] = '\0';
		for (size_t i = last > 0 && strcmp(statement->words[0], "weft") == 0;
		     i < last && !position.lost; i++)
			pass_word(&position, statement->words[i]);
		if (!position.lost)
			offer(&position);
		sort_uniquely(completion);
	}
	script_release(&script);
}

void completion_release(struct completion *completion)
{
	for (size_t i = 0; i < completion->count; i++)
		free(completion->candidates[i].word);
	free(completion->candidates);
	free(completion->typed);
}

char *completion_escape(const char *text, size_t length, char quote)
{
	const char *special = quote == '\0' ? SPECIAL : quote == '"' ? "\"\\" : "";
	struct writer escaped = {0};

	for (size_t i = 0; i < length; i++) {
		if (quote == '\'' && text[i] == '\'')
			write_bytes(&escaped, "'\\'", 3);
		else if (strchr(special, text[i]) != NULL)
			write_u8(&escaped, '\\');
		write_u8(&escaped, (uint8_t)text[i]);
	}
	write_u8(&escaped, '\0');
	return (char *)escaped.data;
}

json_t *run_complete(struct job *job)
{
	struct completion completion;
	json_t *words = json_array();

	completion_find(&completion, job->client, job->invocation->arguments[0].text);
	for (size_t i = 0; i < completion.count; i++)
		json_array_append_new(words, json_text(completion.candidates[i].word));
	completion_release(&completion);
	return json_pack("{so}", "words", words);
}

void print_complete(FILE *out, const json_t *result)
{
	const json_t *word;
	size_t i;

	json_array_foreach(json_object_get(result, "words"), i, word)
		fprintf(out, "%s\n", json_string_value(word));
}
