/* One segment a line: "n1 n2", "gpu[01-16] 1gbit". */
#include <ctype.h>
#include <string.h>

#include "base/units.h"
#include "control/node_list.h"
#include "topology/import.h"

/* Spreadsheets add the last four. */
#define SEPARATORS " \t\f\v,;\"'"
#define NO_BREAK_SPACE "\xc2\xa0"
#define NUMBER "0123456789."

/* Past the number and the blanks of a rate such as "25 Gbit/s", or else the word itself. */
static char *skip_to_unit(char *word)
{
	char *unit = word + strspn(word, NUMBER);

	unit += strspn(unit, " ");
	if (*unit == '\0' || strchr("kmgt", tolower((unsigned char)*unit)) == NULL)
		return word;
	return strncasecmp(unit + 1, "bit", 3) == 0 || strncasecmp(unit + 1, "bps", 3) == 0 ? unit
											    : word;
}

/* The next word, or NULL. A comma in brackets belongs to a range of names. */
static char *next_word(char **rest)
{
	char *word = *rest + strspn(*rest, SEPARATORS);
	char *end = skip_to_unit(word);

	for (bool in_range = false; *end != '\0' && (in_range || !strchr(SEPARATORS, *end)); end++)
		in_range = *end == '[' || (in_range && *end != ']');
	*rest = *end != '\0' ? end + 1 : end;
	*end = '\0';
	return *word != '\0' ? word : NULL;
}

/* As in "n1 -- n2" and "n1 <-> n2". */
static bool is_drawn_cable(const char *word)
{
	return word[strspn(word, "<-=>")] == '\0';
}

static bool is_rate(const char *word)
{
	return (isdigit((unsigned char)word[0]) || strchr(word, '/') != NULL) &&
	       (strcasestr(word, "bit") != NULL || strcasestr(word, "bps") != NULL ||
		strcasestr(word, "b/s") != NULL);
}

/* "25", "25G" and "100GbE" are names too, but hardly after names that begin with a letter. */
static bool is_loose_rate(const char *word, const char *first, size_t end_count)
{
	const char *unit = word + strspn(word, NUMBER);

	return end_count >= 2 && isalpha((unsigned char)first[0]) && unit != word &&
	       unit[strspn(unit, "GgMmBbEe")] == '\0';
}

static bool attach_all(struct topology *topology, uint32_t segment, const char *word,
		       struct error *error)
{
	struct node_list list = {0};
	/* To a list of nodes, "@" would mean another file. */
	bool ok = word[0] != '@' ? node_list_add(&list, word, error)
				 : node_list_add_name(&list, word, error);

	for (size_t i = 0; ok && i < list.count; i++) {
		uint32_t node;

		ok = import_node(topology, list.names[i], &node, error);
		if (ok)
			topology_attach(topology, segment, node, TOPOLOGY_NONE, 0);
	}
	node_list_release(&list);
	return ok;
}

static void tidy(char *line)
{
	line[strcspn(line, "#")] = '\0';
	for (char *at = line; (at = strstr(at, NO_BREAK_SPACE)) != NULL;)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
}

bool import_segment_line(struct topology *topology, char *line, struct error *error)
{
	size_t first_end = topology->end_count;
	uint64_t rate_bps = 0;

	tidy(line);

	char *word = next_word(&line);

	while (word != NULL && is_drawn_cable(word))
		word = next_word(&line);
	if (word == NULL)
		return true;

	uint32_t segment = topology_add_segment(topology);

	for (const char *first = word; word != NULL; word = next_word(&line)) {
		if (is_rate(word) || is_loose_rate(word, first, topology->end_count - first_end)) {
			if (rate_bps != 0)
				return error_set(
					error, "a segment has one rate; \"%s\" is a second", word);
			if (!parse_rate(word, &rate_bps, error))
				return false;
		} else if (!is_drawn_cable(word) && !attach_all(topology, segment, word, error)) {
			return false;
		}
	}
	if (topology->end_count < first_end + 2)
		return error_set(error, "a segment needs two nodes or more, such as \"n1 n2\"; "
					"start a comment with #");
	for (size_t end = first_end; end < topology->end_count; end++)
		topology->ends[end].rate_bps = rate_bps;
	return true;
}
