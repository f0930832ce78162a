#include "pipeline/reference.h"

#include <string.h>

#include "pipeline/keys.h"

#define FLAG_COLUMN 18

static size_t flag_keys(const struct key *keys[PIPELINE_FLAGS_MAX])
{
	size_t count = 0;

	for (size_t kind = 0; kind < SECTION_KINDS; kind++)
		for (size_t i = 0; i < section_kinds[kind].key_count; i++)
			if (section_kinds[kind].keys[i].flag != NULL)
				keys[count++] = &section_kinds[kind].keys[i];
	return count;
}

size_t pipeline_flags(const char *flags[PIPELINE_FLAGS_MAX])
{
	const struct key *keys[PIPELINE_FLAGS_MAX];
	size_t count = flag_keys(keys);

	for (size_t i = 0; i < count; i++)
		flags[i] = keys[i]->flag;
	return count;
}

void key_print_help(FILE *out, const struct key *key)
{
	fputs(key->help, out);
	for (size_t i = 0; key->words != NULL && key->words[i] != NULL; i++)
		fprintf(out, "%s`%s`", i == 0 ? ": " : ", ", key->words[i]);
	if (key->initial != NULL)
		fprintf(out, "; by default `%s`", key->initial);
}

void pipeline_print_flags(FILE *out)
{
	const struct key *keys[PIPELINE_FLAGS_MAX];
	size_t count = flag_keys(keys);

	for (size_t i = 0; i < count; i++) {
		fprintf(out, "  --%s %-*s", keys[i]->flag, FLAG_COLUMN - (int)strlen(keys[i]->flag),
			keys[i]->type->form);
		key_print_help(out, keys[i]);
		fputc('\n', out);
	}
}

static void print_key(FILE *out, const struct key *key, bool live)
{
	fprintf(out, "| `%s` | %s | ", key->name, key->type->form);
	key_print_help(out, key);
	fputs(key->required ? "; required |" : " |", out);
	if (key->flag != NULL)
		fprintf(out, " `--%s`", key->flag);
	fputs(live ? " | yes |\n" : " | |\n", out);
}

void pipeline_print_keys(FILE *out)
{
	for (const struct section_kind *kind = section_kinds; kind < section_kinds + SECTION_KINDS;
	     kind++) {
		fprintf(out, "### `[%s%s%s]`\n\n", kind->name, kind->label ? " " : "",
			kind->label ? kind->label : "");
		fputs("| key | value | meaning | flag | reload |\n|---|---|---|---|---|\n", out);
		for (size_t i = 0; i < kind->key_count; i++)
			print_key(out, &kind->keys[i], kind->live || kind->keys[i].live);
		fputc('\n', out);
	}
}
