#include "command/port_names.h"

#include <strings.h>

#include "base/text.h"
#include "base/units.h"

bool port_find(const struct node *node, const char *word, unsigned int *index, struct error *error)
{
	const char *names[PORTS_MAX];
	uint64_t number;

	for (*index = 0; *index < node->port_count; ++*index) {
		names[*index] = node->ports[*index]->name;
		if (strcasecmp(names[*index], word) == 0)
			return true;
	}
	if (parse_count(word, 0, node->port_count - 1, &number, error)) {
		*index = (unsigned int)number;
		return true;
	}

	const char *meant = text_nearest(word, names, node->port_count);

	if (meant != NULL)
		return error_set(error, "no port \"%s\"; did you mean \"%s\"?", word, meant);
	return error_set(error, "no port \"%s\"; \"show ports\" lists them", word);
}

bool ports_choose(const struct node *node, struct call *call, const struct value *value,
		  bool chosen[PORTS_MAX])
{
	bool all = value->count == 0;
	struct error error;

	memset(chosen, 0, PORTS_MAX * sizeof(*chosen));
	for (size_t i = 0; i < value->count; i++) {
		unsigned int index;

		if (port_find(node, value->texts[i], &index, &error)) {
			chosen[index] = true;
		} else if (strcasecmp(value->texts[i], "all") == 0) {
			all = true;
		} else {
			call_fail(call, "%s", error.text);
			return false;
		}
	}
	for (unsigned int i = 0; all && i < node->port_count; i++)
		chosen[i] = true;
	return true;
}
