/* The types of a pipeline's values, but for addresses. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "pipeline/keys.h"

#define LIST_SEPARATORS ", \t"

bool error_unknown(struct error *error, const char *what, const char *typed,
		   const char *const *words, size_t count)
{
	const char *nearest = text_nearest(typed, words, count);
	char list[512] = "";

	if (nearest != NULL)
		return error_set(error, "unknown %s \"%s\"; did you mean \"%s\"?", what, typed,
				 nearest);
	for (size_t i = 0, at = 0; i < count && at < sizeof(list); i++)
		at += (size_t)snprintf(list + at, sizeof(list) - at, "%s%s", i > 0 ? ", " : "",
				       words[i]);
	return error_set(error, "unknown %s \"%s\" (known: %s)", what, typed, list);
}

static void release_text(void *field)
{
	free(*(char **)field);
	*(char **)field = NULL;
}

static bool parse_text(const struct value *value, void *field, struct error *error UNUSED)
{
	*(char **)field = string_copy(value->text);
	return true;
}

static bool parse_name(const struct value *value, void *field, struct error *error)
{
	return text_check_node_name(value->text, error) && parse_text(value, field, error);
}

static bool parse_path(const struct value *value, void *field, struct error *error)
{
	if (value->text[0] == '~' || value->text[0] == '$')
		return error_set(error, "\"%s\": '%c' is not expanded here; write the whole path",
				 value->text, value->text[0]);
	if (value->text[0] == '/')
		return parse_text(value, field, error);
	*(char **)field = string_format("%s/%s", value->folder, value->text);
	return true;
}

static bool parse_bounded_count(const struct value *value, void *field, struct error *error)
{
	return parse_count(value->text, value->key->low, value->key->high, field, error);
}

static bool parse_bounded_size(const struct value *value, void *field, struct error *error)
{
	const struct key *key = value->key;
	uint64_t *bytes = field;

	if (!parse_size(value->text, bytes, error))
		return false;
	if (*bytes < key->low || *bytes > key->high)
		return error_set(error, "\"%s\" is not from %s to %s", value->text,
				 format_size(key->low).text, format_size(key->high).text);
	return true;
}

static bool find_word(const char *const *words, const char *text, unsigned int *index,
		      struct error *error)
{
	unsigned int count = 0;

	for (; words[count] != NULL; count++) {
		if (strcasecmp(words[count], text) == 0) {
			*index = count;
			return true;
		}
	}
	return error_unknown(error, "value", text, words, count);
}

static bool parse_choice(const struct value *value, void *field, struct error *error)
{
	return find_word(value->key->words, value->text, field, error);
}

static bool parse_switch(const struct value *value, void *field, struct error *error)
{
	static const char *const words[] = {"no",   "yes", "off", "on", "false",
					    "true", "0",   "1",	  NULL};
	unsigned int index = 0;
	bool found = find_word(words, value->text, &index, error);

	*(bool *)field = index % 2 == 1;
	return found;
}

static bool parse_mode(const struct value *value, void *field, struct error *error)
{
	const long all_permissions = 0777;
	char *end;
	long mode = strtol(value->text, &end, 8);

	if (*end != '\0' || mode < 0 || mode > all_permissions)
		return error_set(error, "\"%s\" is not an octal mode up to 0777, such as 0640",
				 value->text);
	*(int *)field = (int)mode;
	return true;
}

static void release_words(void *field)
{
	word_list_release(field);
}

static bool parse_words(const struct value *value, void *field, struct error *error)
{
	struct word_list *list = field;
	char *copy = string_copy(value->text);
	char *rest = copy;

	for (char *word; (word = strtok_r(rest, LIST_SEPARATORS, &rest)) != NULL;)
		word_list_add(list, word);
	free(copy);
	return list->count > 0 || error_set(error, "\"%s\" names nothing", value->text);
}

bool value_parse_each(const struct value *value, void *field, struct error *error,
		      bool (*parse)(const struct value *, void *, struct error *))
{
	struct word_list list = {0};
	bool ok = parse_words(value, &list, error);

	for (size_t i = 0; ok && i < list.count; i++)
		ok = parse(&(struct value){.key = value->key, .text = list.words[i]}, field, error);
	release_words(&list);
	return ok;
}

static bool add_choice(const struct value *value, void *field, struct error *error)
{
	unsigned int index = 0;
	bool found = parse_choice(value, &index, error);

	*(unsigned int *)field |= 1U << index;
	return found;
}

static bool parse_choices(const struct value *value, void *field, struct error *error)
{
	*(unsigned int *)field = 0;
	return value_parse_each(value, field, error, add_choice);
}

static bool add_cpus(const struct value *value, void *field, struct error *error)
{
	const char *dash = strchr(value->text, '-');
	char *start = string_format("%.*s", (int)strcspn(value->text, "-"), value->text);
	uint64_t first = 0;
	uint64_t last = 0;
	bool ok =
		parse_count(start, 0, CPU_SETSIZE - 1, &first, error) &&
		parse_count(dash != NULL ? dash + 1 : start, first, CPU_SETSIZE - 1, &last, error);

	free(start);
	for (uint64_t cpu = first; ok && cpu <= last; cpu++)
		CPU_SET(cpu, (cpu_set_t *)field);
	return ok || error_set(error, "\"%s\" is not a CPU or a range of them, such as 2 or 2-5",
			       value->text);
}

static bool parse_cpus(const struct value *value, void *field, struct error *error)
{
	CPU_ZERO((cpu_set_t *)field);
	return value_parse_each(value, field, error, add_cpus);
}

static bool texts_equal(const void *field, const void *other_field)
{
	const char *one = *(char *const *)field;
	const char *other = *(char *const *)other_field;

	return one == NULL || other == NULL ? one == other : strcmp(one, other) == 0;
}

static bool words_equal(const void *field, const void *other_field)
{
	const struct word_list *one = field;
	const struct word_list *other = other_field;
	bool equal = one->count == other->count;

	for (size_t i = 0; equal && i < one->count; i++)
		equal = strcasecmp(one->words[i], other->words[i]) == 0;
	return equal;
}

const struct value_type value_group = {"GROUP", parse_text, release_text, texts_equal};
const struct value_type value_device = {"DEVICE", parse_text, release_text, texts_equal};
const struct value_type value_name = {"NAME", parse_name, release_text, texts_equal};
const struct value_type value_path = {"PATH", parse_path, release_text, texts_equal};
const struct value_type value_count = {"N", .parse = parse_bounded_count};
const struct value_type value_size = {"SIZE", .parse = parse_bounded_size};
const struct value_type value_choice = {"WORD", .parse = parse_choice};
const struct value_type value_choices = {"WORD,...", .parse = parse_choices};
const struct value_type value_switch = {"yes or no", .parse = parse_switch};
const struct value_type value_mode = {"MODE", .parse = parse_mode};
const struct value_type value_words = {"NAME,...", parse_words, release_words, words_equal};
const struct value_type value_cpus = {"CPUS", .parse = parse_cpus};
const struct value_type value_port = {"NAME", parse_text, release_text, texts_equal};
