#include "command/audience.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define SUGGESTIONS_UP_TO 64 /* names given; a longer list is generated, and holds no slips */

/* Numbered names are all near each other, so only other differences count as slips. */
static bool differs_in_number_only(const char *a, const char *b)
{
	size_t stem = strcspn(a, "0123456789");

	return strncmp(a, b, stem) == 0 && strcspn(b, "0123456789") == stem &&
	       strtoul(a + stem, NULL, 10) != strtoul(b + stem, NULL, 10);
}

static const char *suggest(const struct audience *audience, const char *name)
{
	const char **names = NEW_ARRAY(const char *, audience->known_count);
	size_t count = 0;

	for (size_t i = 0; i < audience->known_count; i++)
		if (!differs_in_number_only(name, audience->known[i].name))
			names[count++] = audience->known[i].name;

	const char *nearest = text_nearest(name, names, count);

	free(names);
	return nearest;
}

bool audience_explain_unknown(const struct audience *audience, const char *name,
			      struct error *error)
{
	if (node_list_has(&audience->known_names, name))
		return false;

	const char *meant =
		audience->to.count <= SUGGESTIONS_UP_TO ? suggest(audience, name) : NULL;

	error_set(error, "no node \"%s\" has been seen under this key", name);
	if (meant != NULL)
		error_set(error, "%s; did you mean \"%s\"?", error->text, meant);
	return true;
}

static bool explain_empty(const struct audience *audience, const char *own_name,
			  struct error *error)
{
	if (audience->to.count == 1 && node_list_has(&audience->to, own_name))
		return error_set(error, "%s is this node; name another", own_name);
	if (audience->known_count == 0 && audience->to.count == 0)
		return error_set(error, "no receiver: no other node has been seen under this key; "
					"\"weft doctor\" looks for the cause");
	if (audience->except.count > 0)
		return error_set(error, "no receiver: --except leaves none");
	return error_set(error, "no receiver: no other node has an inbox; start them with --inbox");
}

static void admit(struct audience *audience, const char *name, const char *own_name)
{
	struct error unused;

	if (strcmp(name, own_name) != 0 && !node_list_has(&audience->except, name))
		node_list_add_name(&audience->members, name, &unused);
}

bool audience_choose(struct audience *audience, const char *own_name, struct error *error)
{
	for (size_t i = 0; i < audience->known_count; i++)
		if (!node_list_add_name(&audience->known_names, audience->known[i].name, error))
			return false;
	/* A slip here would send files to the very node that was to be spared. */
	for (size_t i = 0; i < audience->except.count; i++) {
		const char *name = audience->except.names[i];

		if (strcmp(name, own_name) != 0 && !node_list_has(&audience->to, name) &&
		    audience_explain_unknown(audience, name, error))
			return error_prefix(error, "--except");
	}
	for (size_t i = 0; i < audience->to.count; i++)
		admit(audience, audience->to.names[i], own_name);
	for (size_t i = 0; audience->to.count == 0 && i < audience->known_count; i++)
		if (audience->known[i].has_inbox)
			admit(audience, audience->known[i].name, own_name);
	return audience->members.count > 0 || explain_empty(audience, own_name, error);
}

void audience_release(struct audience *audience)
{
	node_list_release(&audience->to);
	node_list_release(&audience->except);
	node_list_release(&audience->known_names);
	node_list_release(&audience->members);
	free(audience->known);
}
