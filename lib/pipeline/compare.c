#include "pipeline/compare.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "pipeline/keys.h"

#define RESTARTS_NAMED 8

struct comparison {
	struct word_list *live;
	struct word_list restarts;
};

static void note(struct comparison *comparison, bool live, const struct section *section,
		 const char *key, const char *verb)
{
	char *line = string_format("[%s%s%s] %s%s%s", section->kind->name,
				   section->name[0] != '\0' ? " " : "", section->name, key,
				   key[0] != '\0' ? " " : "", verb);

	word_list_add(live ? comparison->live : &comparison->restarts, line);
	free(line);
}

/* Sections start zeroed, padding too. */
static bool value_equal(const struct key *key, const void *one, const void *other)
{
	return key->type->equal != NULL ? key->type->equal(one, other)
					: memcmp(one, other, key->size) == 0;
}

static void compare_keys(struct comparison *comparison, const struct section *before,
			 const struct section *after)
{
	const struct section_kind *kind = after->kind;

	for (const struct key *key = kind->keys; key < kind->keys + kind->key_count; key++)
		if (!value_equal(key, (const char *)before + key->offset,
				 (const char *)after + key->offset))
			note(comparison, kind->live || key->live, after, key->name, "changed");
}

/* The lcores that no section names follow from [node], whose keys are compared. */
static bool is_implied(const struct section *section)
{
	return section->kind->label != NULL && section->name[0] == '\0';
}

static void compare_kind(struct comparison *comparison, const struct section_kind *kind,
			 const struct pipeline *running, const struct pipeline *wanted)
{
	for (size_t i = 0; i < section_count(running, kind); i++) {
		const struct section *before = section_at(running, kind, i);

		if (!is_implied(before) && section_find(wanted, kind, before->name) == NULL)
			note(comparison, kind->live, before, "", "removed");
	}
	for (size_t i = 0; i < section_count(wanted, kind); i++) {
		const struct section *after = section_at(wanted, kind, i);
		const struct section *before = section_find(running, kind, after->name);

		if (is_implied(after))
			continue;
		if (before == NULL)
			note(comparison, kind->live, after, "", "added");
		else
			compare_keys(comparison, before, after);
		/* The running node knows the others by their numbers. */
		if (before != NULL && !kind->live && before != section_at(running, kind, i) &&
		    section_count(running, kind) == section_count(wanted, kind))
			note(comparison, false, after, "", "moved");
	}
}

static void refuse(const struct word_list *restarts, struct error *error)
{
	char list[sizeof(error->text) / 2] = "";

	for (size_t i = 0, at = 0; i < MIN(restarts->count, RESTARTS_NAMED) && at < sizeof(list);
	     i++)
		at += (size_t)snprintf(list + at, sizeof(list) - at, "%s%s", i > 0 ? ", " : "",
				       restarts->words[i]);
	error_set(error, "this needs a restart: %s%s", list,
		  restarts->count > RESTARTS_NAMED ? " and more" : "");
}

bool pipeline_compare(const struct pipeline *running, const struct pipeline *wanted,
		      struct word_list *changes, struct error *error)
{
	struct comparison comparison = {.live = changes};

	for (size_t i = 0; i < SECTION_KINDS; i++)
		compare_kind(&comparison, &section_kinds[i], running, wanted);
	/* Neighbours learn whether there is one when they first meet the node. */
	if ((running->inbox.path == NULL) != (wanted->inbox.path == NULL))
		note(&comparison, false, &wanted->inbox.section, "",
		     wanted->inbox.path != NULL ? "added" : "removed");

	bool live = comparison.restarts.count == 0;

	if (!live)
		refuse(&comparison.restarts, error);
	word_list_release(&comparison.restarts);
	return live;
}
