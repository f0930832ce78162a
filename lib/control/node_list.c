#include "control/node_list.h"

#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "control/text_file.h"

#define DIGITS "0123456789"
#define RANGE_DIGITS_MAX 9
#define SEPARATORS " \t\n,;\"'" /* spreadsheets and scripts put quotes around names */
#define NO_BREAK_SPACE "\xc2\xa0"
/* Repeats count too, so that no list takes long to expand. */
#define MENTIONS_MAX (64 * NODES_MAX)

struct node_list_entry {
	UT_hash_handle hh;
	char name[NODE_NAME_SIZE];
};

struct expansion {
	struct node_list *list;
	const char *pattern;
	size_t mentions;
	struct error *error;
};

struct range {
	unsigned long first;
	unsigned long last;
	int width; /* "01-64" keeps its zeros */
};

bool node_list_has(const struct node_list *list, const char *name)
{
	struct node_list_entry *entry;

	HASH_FIND_STR(list->index, name, entry);
	return entry != NULL;
}

bool node_list_add_name(struct node_list *list, const char *name, struct error *error)
{
	if (!text_check_node_name(name, error))
		return false;
	if (node_list_has(list, name))
		return true;
	if (list->count == NODES_MAX)
		return error_set(error, "more than %d nodes are named", NODES_MAX);

	struct node_list_entry *entry = NEW(struct node_list_entry);

	snprintf(entry->name, sizeof(entry->name), "%s", name);
	HASH_ADD_STR(list->index, name, entry);
	RESERVE(list->names, list->capacity, list->count + 1);
	list->names[list->count++] = entry->name;
	return true;
}

static const char *read_number(const char *at, unsigned long *number)
{
	size_t digits = strspn(at, DIGITS);

	*number = strtoul(at, NULL, 10);
	return digits > 0 && digits <= RANGE_DIGITS_MAX ? at + digits : NULL;
}

/* Reads "5", "1-8" or Ansible's "1:8". Returns the ',' or ']' after it, or NULL. */
static const char *read_range(const char *text, struct range *range)
{
	text += strspn(text, " ");

	const char *at = read_number(text, &range->first);

	range->last = range->first;
	range->width = (int)strspn(text, DIGITS);
	if (at != NULL && (*at == '-' || *at == ':'))
		at = read_number(at + 1, &range->last);
	return at != NULL && (*at == ',' || *at == ']') && range->first <= range->last ? at : NULL;
}

/* Each level lengthens `done`, so the recursion ends within NODE_NAME_SIZE levels. */
static bool expand(struct expansion *expansion, const char *done,
		   const char *rest) /* NOLINT(misc-no-recursion) */
{
	char name[2 * NODE_NAME_SIZE];
	int plain = (int)strcspn(rest, "[");
	const char *end = strchr(rest + plain, ']');

	if (rest[plain] == '\0' || strlen(done) >= NODE_NAME_SIZE) {
		if (++expansion->mentions > (size_t)MENTIONS_MAX)
			return error_set(expansion->error, "the same nodes are named too often");
		snprintf(name, sizeof(name), "%s%s", done, rest);
		return node_list_add_name(expansion->list, name, expansion->error);
	}
	for (const char *at = rest + plain; at != end;) {
		struct range range;

		at = end != NULL ? read_range(at + 1, &range) : NULL;
		if (at == NULL)
			return error_set(expansion->error,
					 "\"%.100s\" has a bad range; write it as in gpu[01-08,12]",
					 expansion->pattern);
		for (unsigned long number = range.first; number <= range.last; number++) {
			snprintf(name, sizeof(name), "%s%.*s%0*lu", done, plain, rest,
				 MIN(range.width, RANGE_DIGITS_MAX), number);
			if (!expand(expansion, name, end + 1))
				return false;
		}
	}
	return true;
}

/* Cuts the next item off `*text`. Separators inside brackets belong to the item. */
static char *next_item(char **text)
{
	char *item = *text + strspn(*text, SEPARATORS);
	char *at = item;
	bool in_range = false;

	for (; *at != '\0' && (in_range || strchr(SEPARATORS, *at) == NULL); at++)
		in_range = *at == '[' || (in_range && *at != ']');
	*text = at + (*at != '\0');
	*at = '\0';
	return at > item ? item : NULL;
}

static bool add_pattern(struct expansion *expansion, const char *pattern)
{
	expansion->pattern = pattern;
	return expand(expansion, "", pattern);
}

/* Host files say more about a node than its name, as in "n1 slots=4" and "n1:4". */
static bool add_line(struct expansion *expansion, char *line)
{
	size_t mentions = expansion->mentions;
	char *item;

	line[strcspn(line, "#")] = '\0';
	for (char *at = line; (at = strstr(at, NO_BREAK_SPACE)) != NULL;)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	while ((item = next_item(&line)) != NULL) {
		char *colon = strrchr(item, ':');

		if (strchr(item, '=') != NULL && expansion->mentions > mentions)
			break;
		if (colon != NULL && colon[1 + strspn(colon + 1, DIGITS)] == '\0')
			*colon = '\0';
		if (!add_pattern(expansion, item))
			return false;
	}
	return true;
}

static bool add_file(struct expansion *expansion, const char *path)
{
	char *text = text_file_read(path, expansion->error);
	size_t mentions = expansion->mentions;
	unsigned int number = 1;
	bool ok = text != NULL;

	for (char *rest = text; ok && rest != NULL; number++)
		ok = add_line(expansion, strsep(&rest, "\n")) ||
		     error_prefix(expansion->error, "%s:%u", path, number);
	free(text);
	return ok && (expansion->mentions > mentions ||
		      error_set(expansion->error, "%s names no node", path));
}

bool node_list_add(struct node_list *list, const char *text, struct error *error)
{
	struct expansion expansion = {.list = list, .error = error};
	char *copy = string_copy(text);
	char *rest = copy;
	bool ok = true;

	text_file_tidy(copy); /* it may be "$(cat FILE)" */
	while (ok && *(rest += strspn(rest, SEPARATORS)) != '\0') {
		/* A file's name may hold spaces and commas, so it runs to the end. */
		if (*rest == '@') {
			ok = add_file(&expansion, rest + 1);
			break;
		}
		ok = add_pattern(&expansion, next_item(&rest));
	}
	free(copy);
	return ok && (expansion.mentions > 0 || error_set(error, "\"%s\" names no node", text));
}

void node_list_release(struct node_list *list)
{
	HASH_CLEAR(hh, list->index);
	for (size_t i = 0; i < list->count; i++)
		free(CONTAINER_OF(list->names[i], struct node_list_entry, name));
	free(list->names);
	*list = (struct node_list){0};
}

void node_list_write(const struct node_list *list, struct writer *writer)
{
	write_u32(writer, (uint32_t)list->count);
	for (size_t i = 0; i < list->count; i++)
		write_string(writer, list->names[i]);
}

void node_list_read(struct node_list *list, struct reader *reader)
{
	for (uint32_t left = read_u32(reader); left > 0 && !reader->failed; left--) {
		char name[NODE_NAME_SIZE];
		struct error unused;

		read_string(reader, name, sizeof(name));
		if (!node_list_add_name(list, name, &unused))
			reader->failed = true;
	}
}
